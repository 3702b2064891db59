"""Drawing, on matplotlib, which is imported only when a plot is made.

Results call these functions, so this package lies below them and names them only in annotations.
"""
