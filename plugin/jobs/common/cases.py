"""Forecasts with their observations: the inputs that say how to compare them, and their table."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from ...ensemble.ensemble import Ensemble
from ...ensemble.observed import Case, applicable, open_field
from ...ensemble.options import Reading
from ...ensemble.scoring import Rules, Step, Sums, merge, tally
from ...ensemble.thresholds import Thresholds, parse_thresholds
from ...errors import InputError
from ...feedback import Feedback
from ...formats.tables.table import Table
from ...formats.units import same_unit
from ...parameters import Param
from .ensembles import ROW_SETTINGS, load_another, need_equal_weights
from .run import Run

OBSERVED = ("observed", "observation", "observations", "obs", "analysis", "measured", "measurement")
REFERENCE = ("reference", "deterministic")
CASE = ("case", "case_id", "event", "eruption", "date", "dates", "forecast_date", "day", "year")

Cases = Annotated[
    Table,
    Param(
        "Table of cases",
        "A row per forecast, with the fields ensemble (a folder, file or pattern) and observed (a "
        "raster on the same grid). Paths are relative to the table.",
    ),
]
CaseField = Annotated[
    str | None,
    Param(
        "Case field",
        "Rows with the same value belong to one event, such as the lead times of one forecast. By "
        "default the field called case, event or date; without one, rows that share a file.",
        "field",
        advanced=True,
        parent="cases",
    ),
]


@dataclass(frozen=True)
class Observing:
    detection_limit: Annotated[
        str | None,
        Param(
            "Detection limit",
            "Such as 0.2 or '0.2 g/m2'. Smaller values count as 0, in forecasts and observations.",
            advanced=True,
        ),
    ] = None
    observed_unit: Annotated[
        str | None,
        Param(
            "Unit of the observations",
            "For observations that state none. By default that of the members.",
            advanced=True,
        ),
    ] = None
    observed_variable: Annotated[
        str | None,
        Param(
            "Variable of the observations",
            "If their files hold several, and none has the members' name.",
            advanced=True,
        ),
    ] = None


def one_level(text: str | None, name: str, unit: str, density: float | None) -> Thresholds | None:
    if not text:
        return None
    level = parse_thresholds(text, unit or None, density, parameter=name)
    if len(level.values) > 1:
        raise InputError(f"{name} must be one value, not {text}.")
    return level


def detection_limit(
    run: Run, observing: Observing, unit: str, density: float | None
) -> Thresholds | None:
    limit = one_level(observing.detection_limit, "DETECTION_LIMIT", unit, density)
    if limit:
        run.about["detection_limit"] = f"Values under {limit.shown[0]:g} {limit.unit} count as 0."
    return limit


def check_forecast(ensemble: Ensemble) -> None:
    need_equal_weights(ensemble, "Verification")
    if len(ensemble) < 2:
        raise InputError(f"{ensemble.members[0].place} is one run. Verification needs 2 or more.")
    if ensemble.quantity.arrival:
        raise InputError(
            "Arrival times cannot be verified, since 'never' has no distance to a time. Set TIME "
            "to one time, or to the maximum over a window."
        )


def pair_up(
    run: Run, ensemble: Ensemble, observed: Any, reference: Any, observing: Observing
) -> Case:
    check_forecast(ensemble)
    try:
        field = open_field(
            observed, ensemble, observing.observed_variable, observing.observed_unit, run.feedback
        )
    except InputError as error:
        cure = re.sub(r"\b(VARIABLE|UNIT(?= is| empty))", r"OBSERVED_\1", str(error))
        raise InputError(cure) from None
    if shared := {p.resolve() for p in field.paths} & {p.resolve() for p in ensemble.paths}:
        raise InputError(
            f"{shared.pop()} is both the observation and a member. Move it out of the ensemble's "
            "folder, or give the members as a pattern."
        )
    if ensemble.unit and not field.unit:
        run.about["observed_unit"] = f"Not stated, so taken to be {ensemble.unit}."
    other = None if reference is None else open_field(reference, ensemble, None, None, run.feedback)
    run.protect([*field.paths, *(other.paths if other else ())])
    return Case(ensemble, field, other)


def tally_case(case: Case, rules: Rules, steps: tuple[Step, ...], feedback: Feedback) -> Sums:
    sums: Sums = {}
    for _, pairs, step in case.parts(feedback):
        merge(sums, tally(pairs, rules, steps, step))
    return sums


def check_points(run: Run, found: Mapping[str, Any]) -> None:
    """Stop if nothing could be compared, and say if forecasts were left out."""
    if not found["n_used"]:
        raise InputError(
            f"No point has both an observation and a value from every member: "
            f"{found['n_missing']:,} lack an observation and {found['n_no_forecast']:,} a member."
        )
    if found["n_no_forecast"]:
        run.feedback.warn(
            f"{found['n_no_forecast']:,} observed points were left out, because a member has no "
            "value there."
        )


def labels(table: Table, field: str) -> list[str]:
    """A field that sorts rows into cases or groups. Spellings that differ in case are one."""
    cells = table.text(field)
    if "" in cells:
        raise InputError(f"{table.where(cells.index(''))} has no {field}. Fill it in.")
    spelling = {cell.casefold(): cell for cell in reversed(cells)}
    return [spelling[cell.casefold()] for cell in cells]


def numbered(keys: list[Any]) -> list[int]:
    """A number for each distinct key, in order of first appearance."""
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


class CaseTable:
    """The rows of CASES, opened one at a time and held to the first one's size and unit."""

    def __init__(
        self, run: Run, table: Table, case_field: str | None, reading: Reading, observing: Observing
    ) -> None:
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        self.run, self.table, self.reading, self.observing = run, table, reading, observing
        self.ensembles, self.observed = self._paths("ensemble"), self._paths(*OBSERVED)
        self.references = table.paths(*REFERENCE) if table.find(*REFERENCE) else [None] * len(table)
        self.settings = {name: table.text(name) for name in ROW_SETTINGS if table.find(name)}
        self.case_field = table.need(case_field) if case_field else table.find(*CASE)
        self.numbers = numbered(
            labels(table, self.case_field) if self.case_field else self._links()
        )
        rows = Counter(zip(self.ensembles, self.observed, *self.settings.values(), strict=True))
        (ensemble, observed, *_), times = rows.most_common(1)[0]
        if times > 1:
            raise InputError(
                f"{table.source} lists {ensemble.name} with {observed.name} more than once. Keep "
                "one row, or tell them apart in a field called time or level."
            )
        self.first = self._open(0)
        about = self.first.ensemble.about()
        own = {
            name: f"as in the field {name}" for name in self.settings if name in ("level", "time")
        }
        run.about.update(about | own)
        basis = f"by {self.case_field}" if self.case_field else "rows that share a file are one"
        run.about["cases"] = f"{max(self.numbers) + 1} in {len(table)} rows ({basis})"

    def open(self, row: int) -> Case:
        case = self._open(row) if row else self.first
        ours, first = case.ensemble, self.first.ensemble
        if len(ours) != len(first):
            raise InputError(
                f"{self.table.where(row)} has {len(ours)} members, but the first row has "
                f"{len(first)}. Ranks need the same number: complete it, or leave the row out."
            )
        if not same_unit(ours.unit or None, first.unit or None):
            raise InputError(
                f"{self.table.where(row)} is in {ours.unit or 'no stated unit'}, but the first row "
                f"is in {first.unit or 'no stated unit'}. Convert it, or set UNIT if one states none."
            )
        return case

    def _open(self, row: int) -> Case:
        own: dict[str, Any] = {k: cells[row] for k, cells in self.settings.items() if cells[row]}
        where, reading = self.ensembles[row], replace(self.reading, **own)
        try:
            if own:  # for files without that axis, a row's time or level is only a label
                usable = applicable(where, reading, self.run.feedback)
                unused = {k: getattr(self.reading, k) for k in own if not getattr(usable, k)}
                reading = replace(reading, **unused)
            ensemble = load_another(self.run, where, reading)
            return pair_up(
                self.run, ensemble, self.observed[row], self.references[row], self.observing
            )
        except InputError as error:
            raise InputError(f"{self.table.where(row)}: {error}") from None

    def _paths(self, *names: str) -> list[Path]:
        paths = self.table.paths(*names)
        if None in paths:
            raise InputError(f"{self.table.where(paths.index(None))} has nothing in {names[0]}.")
        return [path for path in paths if path]

    def _links(self) -> list[Any]:
        """Rows that share a forecast, or an observation at one time, are not independent."""
        times = self.settings.get("time", [""] * len(self.table))
        parent: dict[Any, Any] = {}

        def root(key: Any) -> Any:
            while parent.setdefault(key, key) != key:
                parent[key] = key = parent[parent[key]]
            return key

        for ensemble, seen in zip(
            self.ensembles, zip(self.observed, times, strict=True), strict=True
        ):
            parent[root(seen)] = root(ensemble)
        return [root(ensemble) for ensemble in self.ensembles]
