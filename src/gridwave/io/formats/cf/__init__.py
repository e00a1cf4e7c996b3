"""The CF conventions, which xarray's arrays, NetCDF files and Zarr datasets share."""
