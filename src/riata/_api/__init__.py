"""The public functions, one to a module, each with its whole signature and its documentation."""
