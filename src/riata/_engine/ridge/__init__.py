"""Ridge regression from one eigendecomposition."""
