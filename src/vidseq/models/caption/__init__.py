"""Decoders that turn features into words."""
