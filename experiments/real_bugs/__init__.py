"""Real bugs that have since been fixed, and which tools find them. See docs/benchmarks/fixed-bugs.md."""
