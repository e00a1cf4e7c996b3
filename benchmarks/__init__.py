"""Benchmarks of gridwave against its peers, against another build, and across its own options.

Some peers have no build for Python 3.15, so the driver and the peers run under Python 3.14, and gridwave runs in a
subprocess (`worker`). Only `options` may use 3.15 syntax. The tasks list `benchmarks.peers` in `__lazy_modules__`, so
that `--baseline` also runs in gridwave's development environment, where no peer is installed.
"""
