"""What each model's NetCDF means but does not say in CF terms."""

import re
from functools import partial
from typing import Any

import numpy as np

from ..drivers.types import Variable
from ..product import Plane, Product
from .cf_values import numbers, whole
from .dates import instant, name_instant
from .joining import refused
from .layers import level

AUXILIARY = re.compile(
    r"z_grn|z_sigma|fptot|topog\w*|oro(graphy)?|terrain|elevation|dem|(cell_?)?area|\w*mask", re.I
)
FALL3D_STATISTIC = re.compile(
    r".*_(con|fl|col_mass|grn_load)_(mean|logmean|std|median|exceedance_probability|intensity_measure)"
)
ASH3D_AMOUNTS = (
    "depothick", "depothickFin", "depocon", "ashcon", "ashcon_max", "cloud_load", "cloud_height",
)  # fmt: skip
ASH3D_ARRIVALS = ("depotime", "ash_arrival_time")


def model(file: Any) -> str:
    attributes = file.attributes
    if "b1l1" in attributes or {"depothickFin", "ashcon_max"} & file.variables.keys():
        return "ASH3D"
    if "sample time hours" in attributes:  # written by NOAA's Python reader
        return "HYSPLIT"
    if "ibdate" in attributes:
        return "FLEXPART"
    said = " ".join(str(attributes.get(key, "")) for key in ("source", "title", "TITLE")).upper()
    return next((name for name in ("FALL3D", "HYSPLIT", "FLEXPART", "ASH3D") if name in said), "")


def role(file: Any, dimension: str) -> str:
    if dimension in ("nageclass", "bn"):  # FLEXPART's age classes and Ash3d's grain sizes
        return "sum"
    if dimension in ("xcut", "ycut"):  # FALL3D's vertical sections are not maps
        return "section"
    return "member" if dimension == "source" and "ens" in file.variables else ""


def time_units(file: Any, axis: Variable) -> str:
    units, day = axis.text("units"), _fall3d_day(file)
    if day and " since " not in units:
        return f"hours since {day[0]}-{day[1]}-{day[2]}"
    return units


def start(file: Any) -> int | None:
    """When the run or the release began, if the file says."""
    said = _said(file)
    if "Start of release" in said.attributes:
        return name_instant(said.text("Start of release"))
    if stamp := re.fullmatch(
        r"(\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)", f"{said.text('ibdate')} {said.text('ibtime')}"
    ):
        return instant(*map(int, stamp.groups()))
    if (day := _fall3d_day(file)) and (seconds := numbers(said, "RUN_START")):
        return instant(*day) + int(min(abs(seconds[0]), 1e9))
    if model(file) == "HYSPLIT" and "otim" in file.variables:
        digits = f"{whole(file, 'otim').min(initial=1e9):08.0f}"
        if len(digits) == 8 and digits.isdigit():
            return instant(*(int(digits[at : at + 2]) for at in range(0, 8, 2)))
    return None


def counts_from_start(file: Any) -> bool:
    """Whether the date in the time unit is the start of the run."""
    return model(file) == "ASH3D"


def periods(file: Any, stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The end and length of each averaging period, for a time axis without bounds."""
    said = _said(file)
    given = [3600 * hours for hours in numbers(said, "sample time hours")]
    given += numbers(said, "loutaver")
    if not given or not abs(given[0]) < 1e9:
        return stamps, None
    spans = np.full(len(stamps), round(abs(given[0])))
    from_start = model(file) == "HYSPLIT" and "end" not in said.text("time description").lower()
    return stamps + spans if from_start else stamps, spans


def is_total(name: str) -> bool:
    """FLEXPART's deposition is the total so far, not a mean over the step."""
    return name.startswith(("WD_spec", "DD_spec"))


def levels_are_tops(file: Any) -> bool:
    return model(file) in ("HYSPLIT", "FLEXPART")


def amended(file: Any, product: Product) -> Product:
    name = product.name.partition("[")[0]
    if FALL3D_STATISTIC.fullmatch(name):
        reason = (
            f"{name} is a statistic of FALL3D's ensemble, not its members. Use the members' own "
            "folders, or have PosEns write the members too."
        )
        return refused(name, reason)._replace(auxiliary=True)
    if model(file) == "ASH3D" and name in ASH3D_ARRIVALS:
        return product._replace(read=partial(_never, product), unit="h", arrival=True)
    if model(file) == "ASH3D" and name in ASH3D_AMOUNTS:
        return product._replace(read=partial(_no_ash, product))
    return product._replace(auxiliary=bool(AUXILIARY.fullmatch(name)))


def flight_levels(products: list[Product]) -> list[Product]:
    """FALL3D 7 has a variable for each flight level. As one product, they allow a range."""
    parts = [p for p in products if re.fullmatch(r"C_FL\d{3}", p.name) and not p.refusal]
    if len(parts) < 2:
        return []

    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        return parts[level].read(member, step, 0, rows)

    levels = tuple(level(int(part.name[4:]), "FL") for part in parts)
    title = "Concentration at flight levels"
    return [parts[0]._replace(name="C_FL", read=read, levels=levels, title=title, variant=None)]


def _said(file: Any) -> Variable:
    return Variable((), (), None, "", file.attributes)


def _fall3d_day(file: Any) -> list[int] | None:
    parts = [found[0] for key in ("YEAR", "MONTH", "DAY") if (found := numbers(_said(file), key))]
    return [int(part) for part in parts] if len(parts) == 3 and max(map(abs, parts)) < 1e4 else None


def _never(product: Product, *where: Any) -> Plane:
    values = product.read(*where).values
    return Plane(np.where(values >= 0, values, np.inf).astype(values.dtype))


def _no_ash(product: Product, member: int, step: int, level: int, rows: slice) -> Plane:
    """Ash3d masks clean cells. A final deposit masked everywhere may be a run that never ended."""
    values = product.read(member, step, level, rows).values
    gaps = np.isnan(values)
    if product.times is None and gaps.all():
        everywhere = slice(0, product.grid.rows)
        if np.isnan(product.read(member, step, level, everywhere).values).all():
            return Plane(values)
    return Plane(np.where(gaps, 0, values))
