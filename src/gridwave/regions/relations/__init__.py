"""Tables with one row per pair of labels: overlaps between two label images, and contacts within one."""
