"""The benchmarks that need the sample. `make init` moves them away with it."""
