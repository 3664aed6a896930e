"""Data sets: every layout and annotation format is read into Items, which are then split."""
