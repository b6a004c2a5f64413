"""PMML trees, rule sets and forests."""
