"""The speed and size of domgym and its peers, in one run. docs/benchmarks/speed.md has the method."""
