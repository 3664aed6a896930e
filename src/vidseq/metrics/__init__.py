"""Plain values in, `Score` out."""
