"""Many streams in one call to GDAL, whose libdeflate is four times faster than Python's zlib."""

import struct
from collections.abc import Sequence
from itertools import accumulate
from threading import get_ident

from osgeo import gdal

from ....errors import InputError
from .errors import checked

WIDTH, HEIGHT, BITS, CODEC, COLOUR, OFFSETS, STRIP_ROWS, SIZES = (
    256,
    257,
    258,
    259,
    262,
    273,
    278,
    279,
)
TABLES = 110  # where the header ends


def inflate(streams: Sequence[bytes], size: int) -> bytearray | None:
    """Streams of `size` bytes each, handed over as the rows of a TIFF. None if one is damaged."""
    if not all(streams):  # GDAL would read an empty one as zeros
        return None
    name = f"/vsimem/volcprob/{get_ident()}.tif"
    gdal.FileFromMemBuffer(name, b"".join([_header(list(map(len, streams)), size), *streams]))
    try:
        image = checked(gdal.OpenEx, name, gdal.OF_RASTER, ["GTiff"], sibling_files=[name])
        band = image.GetRasterBand(1)
        return checked(band.ReadRaster) if len(streams) > 1 else checked(band.ReadBlock, 0, 0)
    except InputError:
        return None
    finally:
        gdal.Unlink(name)


def _header(lengths: list[int], width: int) -> bytes:
    count = len(lengths)
    offsets = list(accumulate(lengths[:-1], initial=TABLES + 8 * count))
    tags = {WIDTH: width, HEIGHT: count, BITS: 8, CODEC: 8, COLOUR: 1, STRIP_ROWS: 1}
    # A list of one number stands in its tag; a longer one is pointed to.
    tags |= (
        {OFFSETS: TABLES, SIZES: TABLES + 4 * count}
        if count > 1
        else {OFFSETS: offsets[0], SIZES: lengths[0]}
    )
    entries = (
        struct.pack("<HHII", tag, 4, count if tag in (OFFSETS, SIZES) else 1, tags[tag])
        for tag in sorted(tags)
    )
    tables = struct.pack(f"<{1 + 2 * count}I", 0, *offsets, *lengths)
    return b"".join([b"II*\0", struct.pack("<IH", 8, len(tags)), *entries, tables])
