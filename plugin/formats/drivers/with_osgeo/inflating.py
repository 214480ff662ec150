"""GDAL's libdeflate is four times faster than Python's zlib, but only its TIFF reader offers it."""

import struct
from functools import lru_cache
from threading import get_ident

from osgeo import gdal

from ....errors import InputError
from .errors import checked


def inflate(deflated: bytes, size: int) -> bytearray | None:
    """The stream is handed over as a TIFF of one row. None if it is damaged."""
    name = f"/vsimem/volcprob/{get_ident()}.tif"
    gdal.FileFromMemBuffer(
        name, b"".join([_header(size), struct.pack("<II", len(deflated), 0), deflated])
    )
    try:
        image = checked(gdal.OpenEx, name, gdal.OF_RASTER, ["GTiff"], sibling_files=[name])
        return checked(image.GetRasterBand(1).ReadBlock, 0, 0)
    except InputError:
        return None
    finally:
        gdal.Unlink(name)


@lru_cache(16)
def _header(size: int) -> bytes:
    """All but the strip's length and the directory's end."""
    width, height, bits, compression, colour, offset, length = 256, 257, 258, 259, 262, 273, 279
    tags = {width: size, height: 1, bits: 8, compression: 8, colour: 1, offset: 98, length: 0}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries[:-4]
