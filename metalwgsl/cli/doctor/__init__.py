"""What `metalwgsl doctor` checks, and the child process that it checks in."""
