"""Rows that Dask holds in blocks. Dask is imported when such rows are met."""
