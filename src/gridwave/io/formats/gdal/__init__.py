"""GeoTIFF and other GIS rasters, through rasterio and GDAL."""
