"""The benchmark tasks. Each module lists its own in `TASKS`."""
