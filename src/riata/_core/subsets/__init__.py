"""The searches for subsets of columns: greedy ones, and branch and bound."""
