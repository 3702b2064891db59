"""The loop over penalties: screening, proximal Newton steps, and the record of solutions."""
