"""Nets in CPN Tools files, judged by the guards and functions that are in them."""
