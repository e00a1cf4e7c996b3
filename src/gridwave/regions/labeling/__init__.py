"""Connected-component labeling and per-component statistics, in memory and in chunks."""
