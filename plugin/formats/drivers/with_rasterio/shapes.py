"""Outlines of raster regions, through rasterio."""

import numpy as np
from rasterio import Affine, features
from shapely.geometry import shape

from ....feedback import Feedback
from ...grid import Grid


def outlines(codes: np.ndarray, grid: Grid, feedback: Feedback) -> list[tuple[int, bytes]]:
    """Each region of equal uint8 codes, as its code and a WKB polygon."""
    feedback.check()  # rasterio cannot be stopped once it has begun
    regions = features.shapes(codes, transform=Affine.from_gdal(*grid.transform))
    return [(int(code), shape(outline).wkb) for outline, code in regions]
