"""The feature store: immutable HDF5 shards, keyed by content and settings."""
