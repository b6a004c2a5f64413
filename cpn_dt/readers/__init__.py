"""One file for each format. All the quirks of a format end here."""
