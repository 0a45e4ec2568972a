"""From measurements back to inputs."""
