"""What every other part stands on: kernels, memory, threads and counters."""
