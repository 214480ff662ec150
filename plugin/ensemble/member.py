"""One member, and the product to read from its files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, listing
from ..formats.grid import Grid
from ..formats.producers import producer
from ..formats.product import Plane, Product, unpack


class Member(NamedTuple):
    name: str
    producer: str
    paths: tuple[Path, ...]
    position: int | None = None  # along the file's member axis, if it has one
    array: np.ndarray | None = None  # instead of files

    @property
    def place(self) -> str:
        """For messages."""
        if not self.paths:
            return f"Member {self.name}"
        where = self.paths[0] if len(self.paths) == 1 else self.paths[0].parent
        whole_file = self.position is None and len(self.paths) == 1
        return str(where) if whole_file else f"{where}, member {self.name}"


@contextmanager
def naming(member: Member) -> Iterator[None]:
    """Put the member's name on any error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{member.place}: {error}") from None


def open_product(member: Member, variable: str | None, closing: ExitStack) -> Product:
    if member.array is not None:
        return _array_product(member.array)
    return choose_product(producer(member.producer).products(member.paths, closing), variable)


def choose_product(products: list[Product], variable: str | None) -> Product:
    matches = [
        p for p in products if (p.name.lower() == variable.lower() if variable else not p.auxiliary)
    ]
    if len(matches) != 1:
        raise InputError(f"set VARIABLE to one of: {listing((p.name for p in products), 40)}.")
    if matches[0].refusal:
        raise InputError(matches[0].refusal)
    return matches[0]


def _array_product(array: np.ndarray) -> Product:
    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        values = unpack(np.ma.getdata(array[rows]))
        masked = np.ma.is_masked(array)
        return Plane(
            np.where(np.ma.getmaskarray(array[rows]), np.nan, values) if masked else values
        )

    rows, cols = array.shape
    return Product("value", Grid(0, rows, 1, 1, rows, cols), read)
