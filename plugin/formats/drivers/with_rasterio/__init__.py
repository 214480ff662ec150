"""The driver that pip installs: rasterio, netCDF4 and geopandas."""
