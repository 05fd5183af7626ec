"""What a review blocks, what its fixes break and what it costs, on real changes. docs/benchmarks.md has the method."""
