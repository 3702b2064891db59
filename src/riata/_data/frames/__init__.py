"""Data frames and formulas, as far as the design matrix that they stand for."""
