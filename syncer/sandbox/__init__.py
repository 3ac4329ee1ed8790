"""Real local clusters for the demo, tests and benchmarks."""
