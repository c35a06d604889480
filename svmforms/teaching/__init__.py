"""For lecturers: homework with its key, and algorithms one step at a time."""
