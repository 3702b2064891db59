"""What steers the choices that are made in Python."""

from dataclasses import dataclass
from math import inf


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

    # Least squares is solved from second moments where they cost less than the passes they save.
    max_columns_for_moments: float = inf  # Tests lower it, to force the fits that read rows.
    max_columns_always_by_moments: float = 100  # So few products are cheap, whatever the rows.
    max_columns_for_short_path_by_moments: int = 300  # With more, the path must go far to repay.
    min_fits_for_long_path: int = 20  # Fewer fits make too few passes to repay the products.
    min_column_share_for_long_path: float = 0.25  # A max_features below it needs few products.
    max_moments_per_sparse_entry: float = 6  # With more, passes over a sparse X are the cheaper.
    fits_per_validated_lambda: int = 10  # Cross-validation is costed at the default folds.
    max_folds_always_summed: int = 20  # The sums of more folds are kept only if smaller than X.

    # A tiny fit is mostly overhead, so another digit or so costs it nothing.
    min_entries_for_plain_tol: int = 4000
    tiny_fit_tol_divisor: float = 30

    # A small fold is mostly Python, which threads would only fight over.
    min_entries_to_thread_folds: int = 2000
    min_columns_to_thread_moment_folds: int = 64  # From moments, the columns set a fold's cost.
    min_entries_to_thread_moment_folds: int = 10**6  # So does X, if a fold's rows are read again.

    # Batches bound the memory, and are large enough to hide the cost of a call.
    predictions_at_once: int = 2**19  # These are held-out rows times fits.
    entries_per_prediction: int = 64  # A large X allows one prediction for this many entries.

    # Ridge regression.
    max_entries_to_defer_loocv: int = 2**17  # Such an X is copied, and scored only when asked.

    # Searches for subsets.
    python_fit_cost: float = 1e6  # The calls alone take this many cycles, whatever the data.
