"""What steers the path solver. None of it changes the promise, which exact gradients decide.

A KKT ratio is a fit's worst KKT residual over its tolerance. A cost is in processor cycles.
"""

from dataclasses import dataclass


@dataclass
class PathTuning:
    # The strong rule's slack is in steps of the grid. The published rule's is 2, which on
    # correlated columns adds far more than it needs.
    first_strong_rule_slack: float = 1.2
    max_strong_rule_slack: float = 2  # Only misses take it so far.
    min_strong_rule_slack: float = 0.01  # From here it can still grow back in a few steps.
    slack_growth: float = 1.3  # A miss costs another solve, so it grows faster than it decays.
    slack_decay: float = 0.8  # It decays while the working set is mostly idle.
    max_slack_fraction: float = 0.3  # Of lambda. On a coarse grid, more would add every column.
    slack_to_stay: float = 1.3  # A variable stays within more slack than it joined by.
    # A working set is mostly idle if it has more slots than these two allow for those in use.
    slots_per_coefficient: float = 1.4
    spare_slots: float = 16

    # The working set grows geometrically, so that it takes few rounds and does not overshoot.
    min_variables_to_add: int = 32
    slots_per_added_variable: int = 2
    min_bundles_to_add: int = 16
    slots_per_added_bundle: int = 4
    max_variables_to_add_all: int = 32  # So few cost less to solve for than to screen.
    # On tall data each addition costs passes over the rows, and most columns come in anyway. So
    # they all do, once the working set has this fraction of them.
    fraction_to_add_all: float = 0.25
    rows_per_column_to_add_all: int = 10
    min_size_to_remove: int = 64  # A smaller working set is cheap as it is.
    max_kept_fraction: float = 0.85  # Closing up copies it, which a smaller gain does not repay.

    # A fit far from its start brings in many columns that must leave again, so gaps are bridged.
    widest_gap: float = 0.5  # This is the least ratio of two lambdas that is taken in one step.
    bridging_step: float = 0.65
    max_bridging_fits: int = 20  # They span a factor of 5,000, past which the support is settled.

    # Newton's method.
    max_newton_steps: int = 500  # A fit takes a handful, so this only ends a failure.
    max_reweightings: int = 1000  # Reweighting converges linearly, and at worst slowly.
    least_progress: float = 0.9  # A step that keeps more of the best KKT ratio is a stall.
    max_stalls: int = 4  # By then the model is exact, so only rounding error can be the cause.
    stalls_before_exact: int = 2  # The first may be an old Hessian's fault.
    steps_before_exact: int = 30  # So many steps mean that an approximation holds the fit up.
    steps_before_direct: int = 40  # So many mean that sweeps do.
    steps_with_fresh_hessian: int = 2  # Any further step is charged to the Hessian's age.
    ratio_per_saved_step: float = 15  # An old Hessian takes one more step for each such factor.
    newton_row_cost: float = 5  # A step spends this on each row, beside its passes.
    slowest_convergence: float = 0.7  # If a step keeps more of the ratio, the Hessian is rebuilt.
    max_backtracks: int = 40  # A step of 2^-40 changes nothing that can be measured.
    max_extrapolation: float = 0.5  # In log lambda. Further on, the support has changed too much.
    max_extrapolation_weight: float = 8  # A larger one magnifies the solutions' errors too much.
    max_anderson_weight: float = 2  # A larger one means that the iterates are nearly dependent.
    # Cox's diagonal bound is close to its Hessian once risk sets are this large beside p.
    min_rows_per_column_for_bound: int = 3

    # Relaxed refits have no penalty to keep their steps short.
    refit_strictness: float = 10  # Their Hessians are worse conditioned, so they aim closer.
    least_trust_radius: float = 5  # A step may double the largest coefficient, and add this.
    radius_after_stall: float = 1e-3  # Three stalls take the radius to any scale.
    separable_loss_fraction: float = 0.2  # Few fits that leave more of the null loss separate rows.

    # The 16-bit copy of X.
    max_int16_step: float = 0.02  # In standard deviations. Past it, an outlier has cost the digits.
    min_columns_to_estimate: int = 12  # With fewer, the loss costs more than reading X.
    min_entries_to_estimate: int = 102_400  # A smaller working set is in the cache anyway.
    ratio_one_step_away: float = 3  # The next step is expected to solve it, so must be exact.
    ratio_of_failed_estimate: float = 3  # Estimates said that it was solved, and it was this far.
    estimate_failure_decay: float = 0.7
    max_estimate_failures: float = 2  # With that decay, it takes three failures in a row.

    # Row-major X has its working set packed into columns.
    max_pack_fraction: float = 0.25  # Of X's memory.
    free_pack_entries: int = 2**21  # So small a pack is allowed beside any X.

    # A sparse X with short rows is also held row by row, and its Hessian is kept sparse.
    max_short_row: float = 32  # The Hessian costs half as many passes as a row has entries.
    max_products_per_entry: float = 1  # With more, a sweep over the rows is the cheaper.
    max_products_per_factor_entry: float = 3  # Factors have far fewer products than this bound.
    max_row_padding: float = 1.6  # Padded further, rows are slower to read than columns.

    # The choice between a direct and an iterative inner solver goes by their costs.
    max_cost_always_direct: float = 1e5  # Its exact digits are worth so little time.
    steps_per_hessian: float = 8  # Its rebuilding and its new rows add up to a new one this often.
    steps_per_hessian_quadratic: float = 15  # It only gets new rows.
    max_size_for_direct: int = 12_000  # Its Hessian and factor would take over 2 GB.
    direct_memory_per_data: float = 5  # They may take this many times the memory of X.
    free_direct_bytes: int = 2**23  # So much is allowed beside any X.
    min_gain_to_iterate: float = (
        1.2  # The number of sweeps is a guess, so it must promise this much.
    )
    # An iterative solver aims closer after a step that fell short, and slowly relaxes again.
    caution_growth: float = 4
    caution_decay: float = 1.5
    max_caution: float = 1e6  # Single precision has no more digits than this.
    max_ratio_for_caution: float = 20  # From so near, a fresh model is all but exact.
    needless_accuracy: float = 0.25  # A step that ends below this KKT ratio aimed too closely.

    # Direct solvers. An accuracy is a KKT ratio in the model.
    direct_accuracy: float = 0.1  # The model's own error is then what is left.
    direct_accuracy_quadratic: float = 1e-3  # The model is exact, and these digits come free.
    active_set_entry_cost: float = 2  # A solve reads each entry of the Hessian a few times.
    solves_per_factorization: float = 20  # A factor's updates add up to a new one this often.
    cost_with_stale_ridge: float = 2  # An exact answer then takes several steps, and more factors.
    max_size_to_refactor: int = 16  # So small a factor is remade whenever its ridge changes.
    max_size_to_refactor_quadratic: int = 128  # An exact answer is worth more where it is final.
    max_active_set_rounds: int = 200  # It takes a handful, unless rounding error makes it cycle.
    spare_conjugate_gradient_steps: int = (
        100  # These are beside one for each member that may leave.
    )
    min_leverage_to_exchange: float = 2  # A swap must at least halve a column's coefficient.

    # Groups on a known Hessian.
    group_entry_cost: float = 6  # A solve takes several sweeps over the Hessian.
    group_slot_cost: float = 40  # A sweep spends this on each slot's part in its group's update.
    group_newton_slot_cost: float = 100  # A Newton step spends this on each slot's line search.
    sweeps_with_fresh_factor: float = 9  # A solve's further work is charged to the factor's age.
    sweeps_per_group_step: float = 3  # With its solve and its line search, it costs so many.
    max_size_for_exact_groups: int = 100  # So few are solved as closely as without groups.
    group_accuracy: float = 0.5  # Digits are not free, as they are without groups.
    group_forcing: float = 1e-3  # A Newton step gains no more than this factor anyway.
    min_ratio_to_update_group: float = 0.1  # A group that is so well solved is left alone.
    min_group_to_try_diagonal: int = 32  # A smaller one's eigenvectors cost little.
    max_excess_over_diagonal: float = 3  # With more, its steps would be too short.
    slots_per_excess: float = 20  # A larger group may have more, as its eigenvectors cost more.
    power_steps: int = 5  # These find that excess to well within the factor of 2 that is safe.
    max_overshoot: float = 0.1  # A step may end going uphill at this fraction of its first slope.
    max_group_norm_steps: int = 100  # Newton's method takes two or three.
    last_group_norm_step: float = 1e-6  # It converges quadratically, so the error is its square.

    # Coordinate descent on the rows.
    dense_sweeps: float = 30  # A solve is expected to take this many, until it is known better.
    easy_sweeps: float = 6  # Ridge and sparse columns are better conditioned.
    least_eigenvalue: float = 0.01  # Dense columns' typical one. A ridge counts once it is larger.
    least_share_of_sweeps: float = 0.1  # Of dense_sweeps. No ridge leaves fewer than three.
    max_sweeps: int = 1000  # By then an exact gradient is worth having.
    sweep_accuracy: float = 0.9  # The rest of the tolerance is for single precision's error.
    sweep_forcing: float = 3e-2  # A step on a bound or an old Hessian gains no more than this.
    sweep_forcing_quadratic: float = 1e-5  # Single precision gains no more than this.
    min_merit_for_extra_turn: float = 3  # Over the sweep's, since a turn alone misses the cache.
    # The slots that qualify must have made this share of the gain. By chance, they make 0.4.
    min_share_for_extra_turns: float = 0.55
    min_ratio_for_extra_turn: float = 0.3  # A slot that is so well solved can wait.
    extra_turns_per_sweep: float = 1  # They may cost this many sweeps. Then their neighbours lag.
    max_momentum: float = 2  # A longer step may cross no kink, since it would cross many.
    max_clear_momentum: float = 1e6  # The direction has no more digits than this.
    passes_to_pack: float = 4  # Weighting and packing the columns costs this many passes.
    packing_row_cost: float = 4  # It takes a square root for each row.
    turn_cost: float = 30  # An update waits for the one before it.
    sparse_quad_cost: float = 10  # Four entries are gathered and scattered.
    dense_quad_cost: float = 2.5  # Eight entries are read twice.
    share_of_turn_in_step: float = 0.6  # On a Hessian, the slope costs nothing.
    image_entry_cost: float = 1.5  # The line search reads and writes each.
    min_share_to_pack_dense: float = 0.12  # Of the rows. Such a column is quicker without indices.
    min_share_to_centre: float = 0.5  # With several outputs, such a column is packed with all rows.
    max_gram_per_data: float = 1  # Several responses share a Gram if it is no larger than X.
    outputs_at_once: float = 4  # Side by side, so many cost as much as one.
    min_overlap_to_shuffle: float = 2  # Two columns that share fewer rows barely interact.
    min_eigenvalue_to_shuffle: float = 10  # Well above it, a fixed order is several times slower.

    # Coordinate descent on a sparse Hessian.
    min_ratio_to_step: float = 0.2  # A slot that is so well solved is left alone.
    recent_directions: int = 12  # The subspace has these last steps of the solve under way.
    kept_directions: int = 20  # It has one from each of these last solves, to outnumber slow modes.
    sweeps_to_settle: int = 2  # What is left after these is mostly in the slow directions.
    sweeps_to_doubt_subspace: int = 5  # Most solves end sooner, even with some stale directions.
    max_held_curvature: float = 3  # Over the step's own. It would then gain a quarter of its aim.

    # A level of a factor takes its turn together with the levels that are nested in it.
    rows_to_test_nesting: int = 16  # A level that passes on these is nested, or nearly so.
    min_share_in_children: float = 0.75  # Of a parent's rows. The others alone give it curvature.
    max_share_of_parent: float = 0.5  # Of all rows. A larger one is more like the intercept.
    max_steps_in_nest: int = 8  # Each passes a kink. The next sweep goes on from there.

    # Coordinate descent on a Gram for each class.
    max_class_gram_per_data: float = 0.4  # A larger one saves less than its further steps cost.
    room_in_class_grams: float = 1.25  # So many more columns may join before they are made anew.
    passes_for_approximation: float = 4  # Each step is charged these, for the further steps.
    steps_for_approximation: int = 4  # Any further step is wasted, as the true Hessian needs none.
    steps_before_true_hessian: int = 25  # So many mean that the model is far from the true one.

    # A Hessian between two classes leaves out the rows on which they do not compete.
    negligible_curvature: float = 1e-3  # It is a fraction of the mean. More would slow Newton down.
    min_cost_to_approximate_hessian: float = 1e6  # A cheaper one of several classes is exact.

    # Ridge by the Lanczos method.
    min_variables_for_lanczos: int = 129  # Fewer are factored afresh at each lambda more quickly.
    lanczos_entries: int = 2**23  # The basis may take 64 MB.
    min_lanczos_vectors: int = 100  # It may always have these, which most paths do not pass.
    lanczos_strictness: float = 16  # Its last digits cost only a few more vectors.
