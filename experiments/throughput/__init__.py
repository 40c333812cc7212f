"""Steps per second of domgym and its peers, on the same pages in one run. docs/benchmarks/speed.md has the method."""
