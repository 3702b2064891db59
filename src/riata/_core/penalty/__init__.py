"""Penalties. `penalty.pxd` is their interface, and `term.pxd` is what the solvers see of one."""
