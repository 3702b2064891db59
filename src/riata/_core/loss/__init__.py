"""Losses in the linear predictor. `loss.pxd` is their interface."""
