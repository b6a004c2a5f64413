"""The net: one structure, of which SNAKES, the `.cpn` file and the diagram are views."""
