"""A stack whose every block holds all the members, as GDAL writes multiband files by default.

Reading it a member at a time would decode the whole file once for each.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..feedback import Feedback
from ..threads import shared_out
from .ensemble import Ensemble
from .member import naming
from .sites import Probe

VALUES = 2**21  # decoded at once by each worker


def unstacked(
    ensemble: Ensemble, where: slice | Probe, dtype: np.dtype, feedback: Feedback
) -> tuple[Ensemble, slice | Probe]:
    """The cells that are needed, as an ensemble in memory, and where they lie in that."""
    cols, positions = ensemble.grid.cols, [member.position or 0 for member in ensemble.members]
    cells = (
        where.cells(cols)
        if isinstance(where, Probe)
        else np.arange(where.start * cols, where.stop * cols)
    )
    order = cells.argsort(kind="stable")
    height = max(ensemble.block_rows, VALUES // (cols * (max(positions) + 1)))
    height -= height % ensemble.block_rows
    parts = np.split(order, np.flatnonzero(np.diff(cells[order] // (height * cols))) + 1)
    values = np.empty((len(ensemble), len(cells)), dtype)

    def fill(numbers: Iterable[int], check: Callable[[], None]) -> None:
        for _, product in ensemble.products([0]):
            for part in (parts[number] for number in numbers if len(parts[number])):
                top, bottom = (cells[part[[0, -1]]] // cols).tolist()
                with naming(ensemble.members[0]._replace(position=None)):
                    block = product.read_all(slice(top, bottom + 1))  # type: ignore[misc]
                block = block.reshape(len(block), -1)[positions]
                if isinstance(where, Probe):
                    values[:, part] = block[:, cells[part] - top * cols]
                else:
                    values[:, part[0] : part[-1] + 1] = block

    shared_out(fill, len(parts), feedback)
    copy = ensemble.in_memory(values)
    if isinstance(where, Probe):
        return copy, where._replace(reads=[(slice(0, 1), slice(None), np.arange(len(cells)))])
    return copy, slice(0, 1)
