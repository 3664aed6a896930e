"""Sentences to tokens and ids, and back."""
