"""Whether gaps are missing data, or could be another way of writing "no ash"."""

import numpy as np

from ..errors import InputError
from ..formats.product import Plane
from ..stats.gap_codes import CODES, HUGE, coded, ordinary
from .accumulator import Cells
from .member import Member


def screened(plane: Plane, missing: str, member: Member) -> Cells:
    """A member's values for the accumulators: where they can differ from 0, and their gaps."""
    height, width = plane.values.shape
    values = plane.values.reshape(-1)
    first, last, _ = plane.live.indices(height)
    usual = plane.ordinary
    if not usual and last - first == height > 1 and values[0] == 0:
        # One pass finds the dry rows too.
        tops = values.view(f"u{values.itemsize}").reshape(height, width).max(1)
        wet = np.flatnonzero(tops)
        first, last = (int(wet[0]), int(wet[-1]) + 1) if len(wet) else (0, 0)
        usual = ordinary(tops.view(values.dtype))
    live = slice(first * width, max(first, last) * width)
    if usual or ordinary(values[live]):
        return Cells(values, live, None)
    values = _without_codes(values, live, missing, member)
    gaps = np.isnan(values)
    if not gaps.any():
        return Cells(values, live, None)
    return (
        Cells(np.where(gaps, 0, values), live, None)
        if missing == "zero"
        else Cells(values, live, gaps)
    )


def _without_codes(values: np.ndarray, live: slice, missing: str, member: Member) -> np.ndarray:
    """An undeclared -9999 would count as no ash, and an undeclared 1e36 as a great deal."""
    low, high = (extreme.reduce(values[live], initial=0) for extreme in (np.fmin, np.fmax))
    if low > CODES.max() and high <= HUGE:
        return values
    mask = coded(values) & ~np.isposinf(values)  # which is "never arrived"
    if mask.any() and missing == "auto":
        raise InputError(
            f"{member.place} holds {values[mask][0]:g}, which looks like a nodata value but is not "
            "declared as one. Set MISSING to zero if it means 'no ash', or to skip if unknown."
        )
    return np.where(mask, np.nan, values)


class GapAudit:
    def __init__(self, cells: int) -> None:
        self.members: dict[int, tuple[int, bool]] = {}  # number of gaps; whether it stores a zero
        self._shared: np.ndarray | None = None  # gaps that all those members have

    def add(self, member: int, cells: Cells) -> None:
        if cells.gaps is not None:
            has_zero = bool((cells.values == 0).any())
            self.members[member] = int(np.count_nonzero(cells.gaps)), has_zero
            self._share(cells.gaps)

    def merge(self, other: "GapAudit") -> None:
        self.members.update(other.members)
        if other._shared is not None:
            self._share(other._shared)

    def suspects(self, size: int) -> list[int]:
        """Members with a gap that some other member lacks, and no zero among these cells."""
        common = 0
        if len(self.members) == size and self._shared is not None:
            common = int(np.count_nonzero(self._shared))
        return sorted(m for m, (gaps, zero) in self.members.items() if gaps > common and not zero)

    def _share(self, gaps: np.ndarray) -> None:
        self._shared = gaps if self._shared is None else self._shared & gaps


def ambiguous_gaps(member: Member) -> InputError:
    return InputError(
        f"{member.place} has gaps (nodata) where other members have values, and stores no zeros, "
        "so its gaps may mean 'no ash'. Set MISSING to zero if they do, or to skip if the values "
        "are really unknown."
    )
