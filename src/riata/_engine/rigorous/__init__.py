"""The lasso with a plug-in penalty, and inference after it."""
