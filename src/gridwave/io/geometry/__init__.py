"""The axes, metric and frame of a raster, as its file declares them."""
