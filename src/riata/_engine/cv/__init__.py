"""Cross-validation of a path."""
