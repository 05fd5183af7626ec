"""Whether a debate finds more than a single review, on real changes. docs/benchmarks.md has the method."""
