"""Choosing columns: by exact search, and by greedy steps."""
