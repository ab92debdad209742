"""Benchmarks of speed and memory. docs/performance.md has their methods and figures."""
