"""What steers the choices that are made in Python."""

from dataclasses import dataclass


@dataclass
class EngineTuning:
    # A quantized copy of X costs about three passes, which it must win back.
    min_fits_to_quantize: int = 6
    min_entries_to_quantize: int = 2**17 + 1  # A smaller X is in the cache anyway.
    max_rows_per_column_for_int8: int = 10  # With more, its margin hides every gradient.
    max_rows_for_int8: int = 19_999  # The margin grows with the root of their number.
    min_fits_for_int16: int = 20  # It takes twice the memory, and pays only over many Newton steps.
    min_columns_for_int16: int = 12  # With fewer, the loss costs more than reading X.
    max_columns_per_row_for_int16: int = 10  # Of a wider X, Newton's passes read too little.
