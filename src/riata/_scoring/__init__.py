"""Held-out scoring: folds and measures."""
