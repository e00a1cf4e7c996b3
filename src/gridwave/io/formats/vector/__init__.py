"""Vector data: points, lines and polygons that select cells, and the reprojection of GeoJSON output."""
