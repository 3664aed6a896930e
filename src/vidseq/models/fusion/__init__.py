"""Joining several inputs."""
