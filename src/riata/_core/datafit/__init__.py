"""The smooth part of the objective, as a function of the working set's coefficients."""
