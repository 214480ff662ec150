"""What each model's NetCDF means but does not say in CF terms."""

import re
from typing import Any

import numpy as np

from ..drivers.types import Variable
from ..product import Product
from .cf_values import whole
from .dates import instant

TERRAIN = re.compile(
    r"z_grn|z_sigma|fptot|topog\w*|oro(graphy)?|terrain|elevation|dem|(cell_?)?area|\w*mask", re.I
)


def model(file: Any) -> str:
    attributes = file.attributes
    said = " ".join(str(attributes.get(key, "")) for key in ("source", "title", "TITLE")).upper()
    return next((name for name in ("FALL3D", "HYSPLIT", "FLEXPART", "ASH3D") if name in said), "")


def role(file: Any, dimension: str) -> str:
    return "sum" if dimension in ("nageclass", "bn") else ""


def time_units(file: Any, axis: Variable) -> str:
    return axis.text("units")


def start(file: Any) -> int | None:
    return None


def periods(file: Any, stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return stamps, None


def levels_are_tops(file: Any) -> bool:
    return model(file) in ("HYSPLIT", "FLEXPART")


def amended(file: Any, products: list[Product]) -> list[Product]:
    return [p._replace(auxiliary=bool(TERRAIN.fullmatch(p.name))) for p in products]


def is_total(name: str) -> bool:
    """FLEXPART's deposition is the total so far, not a mean over the step."""
    return name.startswith(("WD_spec", "DD_spec"))
