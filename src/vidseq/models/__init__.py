"""Networks. They see tensors, never files."""
