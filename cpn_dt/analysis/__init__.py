"""The audit, the missing-feature report, the diff and realizability."""
