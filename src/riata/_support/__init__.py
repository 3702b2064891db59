"""What every layer may use: types, warnings, threads and optional imports."""
