# The compiled copy of subsets.py, which has the values and their reasons.

cdef struct SubsetsValues:
    double max_gram_margin
    double min_error_to_blame_column
    Py_ssize_t min_room_for_perspective
    double max_mean_width_for_perspective
    double max_bend_by_size
    double max_bend_by_criterion
    Py_ssize_t max_relaxation_passes
    Py_ssize_t min_passes_to_give_up
    double settled_lead_change
    Py_ssize_t passes_between_certificates
    Py_ssize_t certificate_backoff
    double min_definite_slack
    double max_definite_slack
    double definite_slack_growth
    double lead_spent_after_certificate
    double lead_spent_before_certificate
    double l0_step_fraction
    double max_l0_step
    double size_variance_floor
    double min_first_l0_penalty
    double relaxation_rss
    double max_warm_start_square
    double min_warm_start_square
    double branching_offset
    double min_indicator_to_join_first
    Py_ssize_t max_size_for_certificate_kernel
    Py_ssize_t certificate_block_size
    Py_ssize_t max_steps_per_subset_fit
    double decrement_ratio_to_keep_factor
    double max_coef_for_warm_start
    Py_ssize_t rows_per_information_tile
    Py_ssize_t idle_sleep_microseconds
    double idle_sleep_cost
    double node_visit_cost
    double sweep_operator_overhead
    double fresh_gram_entry_cost
    double relaxation_column_cost
    double certificate_column_cost
    double certificate_speed
    double incumbent_move_cost
    double incumbent_overhead_in_moves
    double subset_fit_row_cost
    double coupled_product_row_cost


cdef SubsetsValues subsets
