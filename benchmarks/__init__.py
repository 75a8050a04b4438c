"""airwatch beside its peers, in the same run. docs/benchmarks.md has the results."""
