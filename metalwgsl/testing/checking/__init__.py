"""Running a kernel on its inputs, and finding what is wrong."""
