"""Backbones, and turning sources into stored features."""
