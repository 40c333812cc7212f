"""The app corpus and the benchmarks."""
