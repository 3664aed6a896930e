"""Video description: the slot CRF and the decoders that follow it."""
