# The compiled copy of machine.py, which has the values and their reasons.

cdef struct MachineValues:
    double cost_between_polls
    double min_cost_per_thread
    Py_ssize_t spins_before_sleep
    Py_ssize_t min_rows_per_thread
    Py_ssize_t cache_bytes
    Py_ssize_t tile_entries
    Py_ssize_t min_tile_rows
    Py_ssize_t min_band_rows
    Py_ssize_t min_int16_band_rows
    Py_ssize_t min_rows_in_cache
    Py_ssize_t row_major_band_entries
    Py_ssize_t summary_width_by_rows
    Py_ssize_t summary_width_by_columns
    Py_ssize_t gather_columns
    Py_ssize_t wide_gather_columns
    Py_ssize_t max_rows_for_wide_gather
    Py_ssize_t columns_per_scattered_read
    Py_ssize_t hessian_batch_entries
    Py_ssize_t max_hessian_batch
    double dense_entry_cost
    double dense_dot_entry_cost
    double int16_entry_cost
    double coded_entry_cost
    double sparse_entry_cost
    double short_row_entry_cost
    double listed_row_entry_cost
    double sparse_dot_entry_cost
    double scattered_entry_cost
    double transposed_entry_cost
    double dense_column_cost
    double sparse_column_cost
    double slot_cost
    double loss_row_cost
    double hessian_product_row_cost
    double coupled_row_cost
    double hessian_entry_cost
    double blas_product_cost
    double division_cost
    double secular_root_cost
    double cholesky_entry_cost
    double remote_pass_cost
    double dense_hessian_speed
    double float_hessian_speed
    double int16_hessian_speed
    double remote_hessian_speed
    double cholesky_speed
    Py_ssize_t triangular_solve_speed
    Py_ssize_t min_columns_for_dtrsm
    Py_ssize_t min_cholesky_batch
    Py_ssize_t max_cholesky_batch
    Py_ssize_t members_per_batch_column
    Py_ssize_t reflections_at_once
    Py_ssize_t columns_at_once
    Py_ssize_t rows_per_rotation
    Py_ssize_t tridiagonal_batch
    Py_ssize_t max_size_for_whole_batch
    Py_ssize_t max_size_for_lapack_eigen


cdef MachineValues machine
