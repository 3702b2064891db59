"""The methods, which work on checked data and return results."""
