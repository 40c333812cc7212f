"""Benchmarks of `app.source` and `--changed`: `agreement`, `cost` and `changes`."""
