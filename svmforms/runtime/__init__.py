"""What any long computation needs: threads, independent jobs, progress bars and the compiler."""
