"""Whether gaps are missing data, or could be another way of writing "no ash"."""

import numpy as np

from ..errors import InputError
from .accumulator import Cells
from .member import Member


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
