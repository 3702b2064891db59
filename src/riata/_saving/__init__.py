"""Results as files of plain data."""
