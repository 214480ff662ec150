"""Outlines of raster regions, through osgeo."""

import numpy as np
from osgeo import gdal, ogr

from ...grid import Grid
from .errors import settings


def outlines(codes: np.ndarray, grid: Grid) -> list[tuple[int, bytes]]:
    """Each region of equal uint8 codes, as its code and a WKB polygon."""
    with settings():
        raster = gdal.GetDriverByName("MEM").Create("", grid.cols, grid.rows, 1, gdal.GDT_Byte)
        raster.SetGeoTransform(grid.transform)
        raster.GetRasterBand(1).WriteRaster(0, 0, grid.cols, grid.rows, codes.tobytes())
        store = ogr.GetDriverByName("Memory").CreateDataSource("")
        layer = store.CreateLayer("regions", geom_type=ogr.wkbPolygon)
        layer.CreateField(ogr.FieldDefn("code", ogr.OFTInteger))
        gdal.Polygonize(raster.GetRasterBand(1), None, layer, 0)
        return [(f.GetField(0), bytes(f.GetGeometryRef().ExportToWkb(ogr.wkbNDR))) for f in layer]
