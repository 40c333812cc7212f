"""Compares domgym's explorer with its peers on real apps, under one referee.

See docs/benchmarks/comparison-method.md.
"""
