"""Heads that turn a sequence of features into class scores."""
