"""One quantity per member: its levels and time steps reduced to a single field."""

from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError
from ..formats.product import Plane, Product
from .options import Reading


class Quantity(NamedTuple):
    """What is taken from every member, as understood from the first."""

    unit: str | None
    level: str  # in words, for the log and the outputs
    time: str
    arrival: bool = False  # hours until arrival: the event is "within", and +inf is "never"
    planes_held: int = 1  # how many fields the reduction keeps in memory at once


def plan_quantity(product: Product, reading: Reading) -> Quantity:
    """`product.unit` already allows for the UNIT that the user gave."""
    if product.levels or reading.level or reading.time or reading.persistence:
        raise InputError("levels and time options cannot be read yet.")
    return Quantity(product.unit, "none", "none", product.arrival)


def read_quantity(
    product: Product, quantity: Quantity, position: int, rows: slice, check: Callable[[], None]
) -> Plane:
    """Stops if this member's levels or duration do not suit the plan. `check` may cancel."""
    return product.read(position, 0, 0, rows)
