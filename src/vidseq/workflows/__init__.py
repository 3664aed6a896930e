"""The Python API: each command is one function here."""
