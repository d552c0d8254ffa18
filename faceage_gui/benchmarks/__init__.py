"""`faceage bench`. Each module that defines `run_benchmarks(context)` times one feature."""
