"""The CPN Tools file."""
