"""Region properties, computed from labelled runs without a label image."""
