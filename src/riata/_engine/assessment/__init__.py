"""How well fits predict rows that they were not fitted to."""
