"""What the core assumes of the processor. A cost is a rough count of its cycles.

The figures were fitted on x86-64. On another machine they can cost time, but never accuracy.
"""

from dataclasses import dataclass


@dataclass
class MachineTuning:
    # Threads and interrupts.
    cost_between_polls: float = 3e7  # About 10 ms is prompt, and hides the cost of taking the GIL.
    min_cost_per_thread: float = 2e5  # Less work than this does not repay waking a thread.
    spins_before_sleep: int = (
        3000  # The next job usually comes before a sleeping thread would wake.
    )
    min_rows_per_thread: int = 256  # With fewer, adding up the threads' sums takes over.

    # Caches.
    cache_bytes: int = 400 * 1024  # This much of X is still in the L2 cache when it is read again.
    tile_entries: int = 49152  # A tile of this many doubles stays there too.
    min_tile_rows: int = 256  # BLAS needs this depth to reach its speed.
    min_band_rows: int = 64  # Shorter pieces of columns are slower than two whole passes.
    min_int16_band_rows: int = 512  # The same holds for the 16-bit copy's narrower entries.
    min_rows_in_cache: int = 32  # With fewer, the calls cost more than the misses that they save.
    row_major_band_entries: int = 3200  # Rows are read a band at a time from the L1 cache.
    summary_width_by_rows: int = 1024  # This many columns' running sums stay in the L1 cache.
    summary_width_by_columns: int = 16  # These are few enough to poll between.
    gather_columns: int = 32  # Gathered together from row-major X, they use whole cache lines.
    wide_gather_columns: int = 128  # Short columns go more at a time, to use whole pages too.
    max_rows_for_wide_gather: int = 1024  # With more rows, that many would leave the cache.
    # Once one column in this many is wanted from row-major X, every cache line is read anyway.
    columns_per_scattered_read: int = 12
    hessian_batch_entries: int = 2**21  # It bounds the memory for a batch of Hessian products.
    max_hessian_batch: int = 64  # BLAS gains nothing from more vectors than this.

    # The cost of reading one entry of X.
    dense_entry_cost: float = 0.25  # In a product with the working set, which is mostly in cache.
    dense_dot_entry_cost: float = 0.4  # In a product with any columns, which come from memory.
    int16_entry_cost: float = 1 / 6  # It is read twice from the 16-bit copy.
    coded_entry_cost: float = 1 / 16  # It is read once from a quantized copy.
    sparse_entry_cost: float = 1.5  # In a pass over packed columns.
    short_row_entry_cost: float = 0.8  # In a pass over padded rows, which needs no long vector.
    listed_row_entry_cost: float = 8  # In a short row that a column of the Hessian picks out.
    sparse_dot_entry_cost: float = 2  # In a product with any columns.
    scattered_entry_cost: float = 4  # It is likely to miss the cache.
    transposed_entry_cost: float = 10  # It is first sorted into its row.

    # Other costs.
    dense_column_cost: float = 15  # This starts and ends a loop over a dense column.
    sparse_column_cost: float = 10  # The end of a short loop is mispredicted.
    slot_cost: float = 20  # A solver's scalar loops take this for each slot.
    loss_row_cost: float = 4  # A vectorised loss takes this for each row.
    hessian_product_row_cost: float = 30  # Cox's product goes through the rows by their times.
    coupled_row_cost: float = 10  # Such a product adds this for each row of each column.
    hessian_entry_cost: float = 500  # One entry may be a product of two whole columns.
    blas_product_cost: float = 1 / 16  # This is one multiplication in a product of matrices.
    division_cost: float = 8  # A scalar division takes this long.
    secular_root_cost: float = 40  # LAPACK's iteration takes this for each pole.
    cholesky_entry_cost: float = 3  # A factorisation copies and scales each entry.
    remote_pass_cost: float = 1e9  # Whatever happens in this process is cheap beside such a pass.

    # A speed is the number of multiplications for each cycle, over a whole square matrix.
    dense_hessian_speed: float = 20  # By dsyrk, from gathered tiles.
    float_hessian_speed: float = 50  # In single precision.
    int16_hessian_speed: float = 90  # In 16-bit integers.
    remote_hessian_speed: float = 30  # Here it is the slots that cost as much as one more pass.
    cholesky_speed: float = 40  # It counts the cube of the size.
    triangular_solve_speed: int = 3  # It is bound by reading the factor twice.

    # Factorisations.
    min_columns_for_dtrsm: int = 4  # It repacks the whole triangle first, so fewer go by dtrsv.
    min_cholesky_batch: int = 32  # BLAS needs this many columns to reach its speed.
    max_cholesky_batch: int = 128  # The corner of a larger batch is factored too slowly.
    members_per_batch_column: int = 4  # A larger factor repays a larger batch.
    reflections_at_once: int = 96  # These are enough for BLAS to reach its speed.
    columns_at_once: int = 1024  # A product with these takes about 0.1 s at 10,000 rows.
    rows_per_rotation: int = 2500  # For each this many rows, fewer columns go between two polls.
    tridiagonal_batch: int = 32  # It is LAPACK's own, and each column costs a pass over the matrix.
    max_size_for_whole_batch: int = 5000  # Past this, half a batch is enough between two polls.
    max_size_for_lapack_eigen: int = 400  # LAPACK takes such a matrix in hundredths of a second.
