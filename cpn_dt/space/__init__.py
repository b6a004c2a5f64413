"""Splitting the input space by guards, and solving what does not split cheaply."""
