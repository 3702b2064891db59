"""What steers the searches for subsets. None of it can make a bound wrong.

A cost is in processor cycles, and only decides how often a search polls for interrupts.
"""

from dataclasses import dataclass


@dataclass
class SubsetsTuning:
    # A Gram's bounds are lowered by its rounding error. Past this fraction of the RSS they would
    # prune too little, so the search stays with orthogonal updates.
    max_gram_margin: float = 1e-5
    # A Gram with a smaller relative error than this is refused only because the fit is nearly
    # perfect, so no column is to blame.
    min_error_to_blame_column: float = 1e-7

    # With fewer columns to add, branching reaches an enumeration sooner than the relaxation prunes.
    min_room_for_perspective: int = 4
    max_mean_width_for_perspective: float = 2  # It knows nothing of groups, so wide ones weaken it.
    # The perspective bound is a line in the size, so a window is split where the losses to beat
    # leave their chord by more than this many times its slope.
    max_bend_by_size: float = 0.6
    max_bend_by_criterion: float = 3  # These losses lie on one smooth curve, and splits gain less.

    max_relaxation_passes: int = 80  # One that has not pruned by then gives way to branching.
    min_passes_to_give_up: int = 2  # Before this, its value still reflects the parent's solution.
    # A certificate costs a Cholesky factorisation. It is tried once the relaxation's lead over the
    # incumbents changes by less than this fraction in a pass, and at growing intervals after that.
    settled_lead_change: float = 0.25
    passes_between_certificates: int = 2
    certificate_backoff: int = 3  # Each interval grows by one pass, and by one for every so many.
    # The slack is how far inside the definite matrices the relaxation aims. More of it makes a
    # certificate likelier to exist, but weaker, so it spends only a fraction of the lead.
    min_definite_slack: float = 0.05
    max_definite_slack: float = 0.4
    definite_slack_growth: float = 2  # This is after a certificate that did not close the node.
    lead_spent_after_certificate: float = 0.5
    lead_spent_before_certificate: float = 0.6
    # The logarithm of the L0 penalty takes damped Newton steps towards the window's sizes. The
    # variance of the relaxation's size stands in for the derivative.
    l0_step_fraction: float = 0.15
    max_l0_step: float = 0.3
    size_variance_floor: float = 0.5  # It keeps the step finite when every column is in or out.
    min_first_l0_penalty: float = 1e-6  # Of the RSS. Steps multiply it, so it cannot start at 0.
    # The relaxation is in single precision, so it scales the RSS to this and has numbers near 1.
    relaxation_rss: float = 1000
    max_warm_start_square: float = 1e12  # A longer row has diverged, and starts again from zero.
    min_warm_start_square: float = 0.01  # Zero is a fixed point, so a shorter tail is jittered.
    # The search branches on the column that carries most in the relaxation, times this less how
    # far in it is. One that is all but in would change the bound little.
    branching_offset: float = 1.1
    min_indicator_to_join_first: float = 0.5  # The likelier child finds good incumbents sooner.
    # A larger certificate is factored by LAPACK in blocks, between which the search can stop.
    max_size_for_certificate_kernel: int = 400
    certificate_block_size: int = 96  # This is enough for BLAS to reach its speed.

    max_steps_per_subset_fit: int = 400  # Steps with an old factor are cheap, so it allows many.
    # A fit keeps its factor while each Newton decrement is below this fraction of the last one.
    decrement_ratio_to_keep_factor: float = 0.03
    # Under separation a coefficient and its variance are both huge. Past this size the quadratic
    # model is no guide to the fit without the column.
    max_coef_for_warm_start: float = 8
    rows_per_information_tile: int = 256  # A tile of weighted rows stays in the cache.

    idle_sleep_microseconds: int = 20  # A task seldom waits longer than a few nodes take.
    idle_sleep_cost: float = 2e5
    node_visit_cost: float = 200  # This is the bookkeeping, whatever the node's numbers cost.
    sweep_operator_overhead: float = 100
    fresh_gram_entry_cost: float = 20  # New pages are slow to touch.
    relaxation_column_cost: float = 100  # Each takes a square root and two divisions.
    certificate_column_cost: float = 40
    certificate_speed: float = 30  # A certificate of size f takes f**3 over this.
    incumbent_move_cost: float = 20  # This is for each one that a better subset displaces.
    incumbent_overhead_in_moves: float = 8
    subset_fit_row_cost: float = 5  # This is for the loss, beside the products with the columns.
    coupled_product_row_cost: float = 30  # Cox's Hessian product takes running sums over the rows.
