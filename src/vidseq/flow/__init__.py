"""The TV-L1 solver, and flow as images and folders."""
