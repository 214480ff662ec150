"""A product that is listed, but cannot be read."""

from ...errors import InputError
from ..grid import Grid
from ..product import Plane, Product


def refused(name: str, reason: str) -> Product:
    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        raise InputError(reason)

    return Product(name, Grid(0, 1, 1, 1, 1, 1), read, refusal=reason)
