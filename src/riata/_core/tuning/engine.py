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

    # A dense X that is mostly zeros is fitted from a sparse copy.
    min_entries_to_make_sparse: int = 2**17  # A smaller X is quick as it is.
    max_density_to_make_sparse: float = 0.06  # A sparse entry costs about ten dense ones.
    side_of_density_sample: int = (
        100  # So many rows and columns, evenly spread, are enough to tell.
    )

    # Least squares is solved from second moments where they cost less than the passes they save.
    max_columns_for_moments: float = inf  # Tests lower it, to force the fits that read rows.
    max_columns_always_by_moments: float = 100  # So few products are cheap, whatever the rows.
    max_columns_for_short_path_by_moments: int = 300  # With more, the path must go far to repay.
    min_fits_for_long_path: int = 20  # Fewer fits make too few passes to repay the products.
    min_column_share_for_long_path: float = 0.25  # A max_features below it needs few products.
    max_moments_per_sparse_entry: float = 3  # A fold holds five such matrices, beside a sparse X.
    fits_per_validated_lambda: int = 10  # Cross-validation is costed at the default folds.
    free_moment_entries: int = 2**20  # The folds may keep this many sums beside any X.

    # Below this l1_ratio, a column's classes join the working set together and move together.
    min_l1_ratio_for_pairs: float = 0.05

    # A tiny fit is mostly overhead, so another digit or so costs it nothing.
    min_entries_for_plain_tol: int = 4000
    tiny_fit_tol_divisor: float = 30
    # Below this, an estimator has the digits with which scikit-learn compares weights to repeats.
    min_entries_for_estimators_tol: int = 2000

    # A small fold is mostly Python, which threads would only fight over.
    min_entries_to_thread_folds: int = 2000
    min_columns_to_thread_moment_folds: int = 64  # From moments, the columns set a fold's cost.
    min_entries_to_thread_moment_folds: int = 10**6  # So does X, if a fold's rows are read again.

    # Other threads.
    entries_per_thread: int = 200_000  # Below this, starting a thread costs more than it saves.
    min_entries_to_limit_blas: int = 10_000  # Below this, setting the limit is the greater cost.

    # Nothing interrupts a call of BLAS or SciPy, so each is held to about a tenth of a second.
    products_between_polls: float = 1e9  # These are enough for BLAS to reach its speed.
    sparse_products_between_polls: float = 2e7

    # Batches bound the memory, and are large enough to hide the cost of a call.
    predictions_at_once: int = 2**19  # These are rows times fits.
    coefficients_at_once: int = 2**19  # A fold is scored on these outputs times columns times fits.
    entries_per_prediction: int = 64  # A large X allows one prediction for this many entries.
    dense_batch_entries: int = 2**20  # So much of X is made dense at a time.
    draws_at_once: int = 2**21  # These are the random numbers of the sup-score test.
    min_vectors_per_batch: int = 8  # With fewer, a product is bound by reading its matrix.
    python_band_entries: int = 2**17  # A centred piece of X of this size stays in the cache.
    min_python_band_rows: int = 256  # BLAS needs this depth to reach its speed.
    min_columns_for_dots: int = 16  # With fewer, the vectors are read again too often.
    min_columns_for_gram: int = 1024  # With fewer, adding to the whole Gram takes over.

    # Reading data.
    max_frame_columns_read_singly: int = 20  # Past this, one matrix is quicker to get from a frame.
    max_entries_always_dense: int = 10**5  # So small a design gains nothing by being sparse.
    max_dense_columns_per_entry: int = 4  # If a row has fewer entries, a sparse design is quicker.
    max_dense_columns_per_written: int = 32  # A column that is never written takes no real memory.
    pilot_rows: int = 32  # These give a shift near enough to the mean for the sums to keep digits.

    # Fits without penalty use the core's passes over all of a dense X only where they are quicker.
    column_share_for_whole_passes: float = 0.5  # With fewer columns, picking them is cheaper.
    max_entries_by_bands: int = 10**5  # So small an X does not repay the setting up.
    rows_per_column_for_cholesky: int = 2  # With fewer rows, the Gram saves little over QR.

    # Ridge regression, and the rigorous lasso.
    max_entries_to_defer_loocv: int = 2**17  # Such an X is copied, and scored only when asked.
    loocv_entries_at_once: int = 2**15  # So many residuals stay in the cache.
    min_loocv_lambdas_at_once: int = 128  # BLAS needs this many to reach its speed.
    first_partialled_working_set: int = 32  # Most selections are smaller, and need no second set.

    # Searches for subsets.
    min_groups_to_thread_search: int = 25  # With fewer, least squares ends before a thread starts.
    max_columns_without_shortlist: int = 2000  # Past this, forward search avoids all the products.
    extra_columns_checked: int = 8  # Each step of a shortlist checks these too, however late it is.
    seeding_rounds: int = 3  # Later rounds of greedy swaps seldom improve an incumbent.
    greedy_patience: int = 3  # After this many steps that lower no criterion, a first pass ends.
    max_leads: int = 64  # For a likelihood, each column that is tried first costs a fit.
    python_fit_cost: float = 1e6  # The calls alone take this many cycles, whatever the data.

    # A path with a time limit.
    fold_time_margin: float = 1.2  # A fold is allowed this multiple of the whole fit's time.
    relaxed_time_share: float = 1 / 3  # The refits get as much, once to try and once to keep.

    # A search with a time limit. Each share is of the time that is left.
    time_share_for_preparing: float = 1 / 2  # It goes on the products of all the columns.
    time_share_for_leads: float = 1 / 3  # It goes on a shortlist.
    time_share_for_greedy: float = 1 / 2  # It goes on a likelihood's forward pass.
    time_share_for_search: float = 0.8  # The rest is for fitting or listing many subsets.
    subsets_always_scored: int = 10  # A fold scores its smallest subsets, however late it is.
    entries_read_regardless: float = 2e7  # They take a hundredth of a second, so no clock is read.
    cheap_products: float = 2e8  # These take a hundredth of a second, so they are always found.
    cheap_products_per_entry: float = 200  # So are these, which take about as long as reading X.
    most_products_per_second: float = 5e10  # What would be late even at this speed is not begun.
    products_per_copied_entry: int = 2000  # Wide least squares needs only copies, which cost this.

    # Dask. Stretches of one path are solved side by side, so that they need fewer passes in all.
    max_stretches: int = 8  # Each starts far from its answer, and adds a Hessian to every pass.
    min_lambdas_per_stretch: int = 4  # A shorter one does not repay its cold start.
    stretch_hessian_entries: int = 2**22  # It bounds what a pass brings back for one path.
    trial_hessian_entries: int = 2**24  # It bounds what a pass brings back for a stepwise search.
    max_trials_at_once: int = 64  # Each trial holds a thread.
    dask_band_entries: int = 2**21  # It bounds a worker's memory for a band and its predictions.
    dask_fan_in: int = 8  # So many blocks' results are held at once, to be merged.

    # Unpenalised fits.
    max_glm_steps: int = 200  # A fit takes about ten, so this only ends a failure.
    longest_glm_step: int = 32  # A step moves a separated row by about 1, so this many saturate it.
