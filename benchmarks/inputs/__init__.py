"""Benchmark inputs: seeded arrays, and real files where the data directory exists."""
