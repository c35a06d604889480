"""What any long computation needs: threads, jobs, the clock, progress bars and the compiler."""
