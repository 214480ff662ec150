"""What both drivers return."""

from typing import NamedTuple


class Band(NamedTuple):
    description: str
    unit: str
    nodata: float | None
    scale: float
    offset: float
    masked: bool  # a mask band, not a nodata value, marks the gaps
