"""What one entry point needs from the host."""
