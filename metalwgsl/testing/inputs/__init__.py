"""Drawing a kernel's inputs."""
