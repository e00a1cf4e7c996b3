"""Write the sample files of the travel-time and warm-regions tutorials to the current directory."""

import json
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from rasterio.transform import from_origin

NO_DATA = -9999
TOWNS = {"Westport": (10.21, 60.51), "Northgate": (12.01, 61.71), "Midvale": (12.01, 60.51), "Eastham": (13.71, 60.51)}


def make_friction():
    """Return minutes per metre in cells of 0.02°: rough terrain, a mountain, two roads and a no-data lake."""
    rows, columns = np.indices((100, 200))
    mountain = np.exp(-(((rows - 28) / 18) ** 2) - ((columns - 155) / 25) ** 2)
    km_per_hour = np.random.default_rng(0).uniform(12, 18, rows.shape) * (1 - 0.7 * mountain)
    km_per_hour[74, 10:186] = km_per_hour[14:74, 100] = 80
    is_lake = np.hypot(2 * (rows - 42), columns - 55) < 26
    return np.where(is_lake, NO_DATA, 60 / (1000 * km_per_hour)).astype(np.float32)


def make_temperature_anomaly():
    """Return six months on a global 1° grid: noise, and two warm patches, one of which crosses the antimeridian."""
    months, latitudes, longitudes = np.arange(6), np.arange(-89.5, 90), np.arange(0.5, 360)
    month, latitude, longitude = np.meshgrid(months, latitudes, longitudes, indexing="ij")
    tropical_patch = np.hypot((longitude - 160 - 8 * month) / (10 + 2 * month), latitude / 7)
    northern_patch = np.hypot((longitude - 325 - 2 * month) / 18, (latitude - 58) / 9)
    anomaly = 3 * np.exp(-(tropical_patch**2)) + np.where(month >= 3, 3 * np.exp(-(northern_patch**2)), 0)
    anomaly += np.random.default_rng(0).normal(0, 0.05, anomaly.shape)
    coordinates = {
        "time": np.arange("2024-01", "2024-07", dtype="datetime64[M]").astype("datetime64[s]"),
        "lat": ("lat", latitudes, {"units": "degrees_north"}),
        "lon": ("lon", longitudes, {"units": "degrees_east"}),
    }
    return xr.DataArray(anomaly.astype(np.float32), coordinates, ("time", "lat", "lon"), "anomaly", {"units": "K"})


georeference = {"crs": "EPSG:4326", "transform": from_origin(10, 62, 0.02, 0.02)}
with rasterio.open(
    "friction.tif", "w", driver="GTiff", width=200, height=100, count=1, dtype="float32", nodata=NO_DATA, **georeference
) as dataset:
    dataset.write(make_friction(), 1)
features = [
    {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Point", "coordinates": position}}
    for name, position in TOWNS.items()
]
Path("towns.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
make_temperature_anomaly().to_netcdf("anomaly.nc")
