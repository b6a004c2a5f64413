"""From a rule system or a table to a decision tree."""
