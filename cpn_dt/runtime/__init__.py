"""Replaying many rows through a model."""
