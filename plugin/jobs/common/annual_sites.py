"""Annual hazard at sites: curves, loads at return periods, and the split by source."""

from typing import NamedTuple

import numpy as np

from ...ensemble.annual import BEYOND_ALL, STATUS, Found, Hazard, blocks, combined, gathered
from ...errors import InputError, listing
from ...eruptions.scenarios import Scenarios
from ...feedback import Feedback
from ...formats.tables.points import table_points
from ...formats.tables.table import Table
from ...report.annual import LOAD_STATUS, SiteResults, chance_style
from ...stats.annual import Mixture, load_at
from . import sites as at
from .run import Run

MAX_SAMPLED = 20_000  # sites times thresholds, for Monte Carlo limits


class Asked(NamedTuple):
    levels: np.ndarray  # the user's thresholds, as places on the ladder
    years: float
    periods: np.ndarray

    def chance(self, rate: np.ndarray) -> np.ndarray:
        return -np.expm1(-self.years * rate)


def period(rate: np.ndarray) -> np.ndarray:
    """NaN where the rate is 0, or so small that the period would pass the age of the Earth."""
    return 1 / np.where(rate > 2e-10, rate, np.nan)


def site_outputs(
    run: Run,
    sites: Table,
    name_field: str | None,
    hazard: Hazard,
    scenarios: Scenarios,
    asked: Asked,
    draws: tuple[np.ndarray, int] | None,
    feedback: Feedback,
) -> SiteResults:
    """`draws` are the scenarios' sampled rates and a seed."""
    points, ladder = table_points(sites), hazard.levels[0]
    if not len(points.x):
        raise InputError(f"{sites.source} has no sites. Check its selection or filter.")
    sources = list(dict.fromkeys(zip(scenarios.volcanoes, scenarios.sizes, strict=True)))
    at.check_rows(len(points.x), max(len(asked.levels) * len(sources), len(ladder.shown)))
    found = hazard.at_sites(points, feedback.part(0, 0.6))
    curves = _curves(found, hazard.mixture, feedback)
    names = at.site_names(points.table, name_field)
    status = _words(STATUS, curves[3])
    status[:, np.isnan(points.x)] = "no location"
    unknown = np.isnan(curves[0, 0])
    if unknown.any():
        run.feedback.warn(
            f"No scenario has a value at {unknown.sum():,} of {len(names):,} sites, so their "
            f"hazard is unknown: {listing(np.array(names)[unknown], 6)}."
        )

    found = [
        one._replace(which=one.which[asked.levels], edge=one.edge[asked.levels]) for one in found
    ]
    rate, lower, upper = curves[:3, asked.levels]
    unit = np.array([[ladder.unit]], object)
    fields = {
        "threshold": ladder.shown[asked.levels, None], "unit": unit,
        "rate": rate, "lower": lower, "upper": upper,
        "period": period(rate), "period_lo": period(upper), "period_hi": period(lower),
        "years": np.array([[asked.years]]), "chance": asked.chance(rate),
        "chance_lo": asked.chance(lower), "chance_hi": asked.chance(upper),
        "status": status[asked.levels],
    }  # fmt: skip
    if draws:
        sampled = _sampled(found, hazard.mixture, *draws, feedback)
        fields["mc_lower"], fields["mc_upper"] = np.where(unknown, np.nan, sampled)
    run.table("curves", at.long_table(points.table, fields), title="Hazard curves, per year")
    order = np.lexsort((-upper[0], -rate[0]))
    if run.wants("ranked"):
        first = {k: np.broadcast_to(v, rate.shape)[0, order] for k, v in fields.items()}
        label = at.name_column(points.table, name_field) if len(order) <= 500 else None
        style = chance_style()._replace(field="chance", label_field=label or "")
        title = f"Sites: chance {ladder.labels[asked.levels[0]]} in {asked.years:g} years"
        run.table("ranked", points.table.take(order).joined(first), style, title)

    loads = np.array([load_at(ladder.shown, curve, asked.periods) for curve in curves[:3]])
    if len(asked.periods) and run.wants("site_loads"):
        words = _words(LOAD_STATUS, loads[:, 1])
        run.table("site_loads", at.long_table(points.table, {
            "period": asked.periods[:, None],
            **dict(zip(("load", "lower", "upper"), loads[:, 0], strict=True)), "unit": unit,
            "status": np.where(unknown, status[0], words[0]),
            "status_lo": words[1], "status_hi": words[2],
        }))  # fmt: skip
    split = _by_source(found, hazard.mixture, scenarios, sources, feedback)
    if run.wants("sources"):
        run.table("sources", at.long_table(points.table, _source_fields(split, sources, fields)))
    return SiteResults(names, order, curves[:3], fields, loads, sources, split[0])


def _words(labels: tuple[str, ...], codes: np.ndarray) -> np.ndarray:
    return np.array([*labels, "nodata"], object)[np.nan_to_num(codes, nan=-1).astype(int)]


def _curves(found: list[Found], mixture: Mixture, feedback: Feedback) -> np.ndarray:
    """As `combined`, but a site beyond every grid has no values."""
    parts = []
    for places in blocks(found):
        feedback.check()
        parts.append(combined(found, mixture, places))
    curves = np.concatenate(parts, axis=2)
    curves[:3, curves[3] == BEYOND_ALL] = np.nan
    return curves


def _by_source(
    found: list[Found], mixture: Mixture, scenarios: Scenarios, sources: list, feedback: Feedback
) -> np.ndarray:
    """By (rate, limits or status; threshold; volcano and VEI; site)."""
    keys = list(zip(scenarios.volcanoes, scenarios.sizes, strict=True))
    groups = [np.flatnonzero([key == source for key in keys]) for source in sources]
    parts = [_curves([found[s] for s in group], mixture.part(group), feedback) for group in groups]
    return np.stack(parts, axis=2)


def _source_fields(split: np.ndarray, sources: list, fields: dict) -> dict[str, np.ndarray]:
    levels, sites = fields["rate"].shape
    total = np.repeat(fields["rate"], len(sources), axis=0)
    rate, lower, upper, code = split.reshape(4, -1, sites)
    volcano, vei = np.tile(np.array(sources, object).T, levels)[:, :, None]
    return {
        "threshold": np.repeat(fields["threshold"], len(sources), axis=0), "unit": fields["unit"],
        "volcano": volcano, "vei": vei, "rate": rate, "lower": lower, "upper": upper,
        "share": rate / np.where(total > 0, total, np.nan),
        "status": _words(STATUS, code),
    }  # fmt: skip


def _sampled(
    found: list[Found], mixture: Mixture, draws: np.ndarray, seed: int, feedback: Feedback
) -> np.ndarray:
    shape = found[0].which.shape
    if found[0].which.size > MAX_SAMPLED:
        raise InputError(
            f"Monte Carlo limits are for at most {MAX_SAMPLED:,} pairs of site and threshold. "
            "Choose fewer, or clear RATE_DRAWS."
        )
    which = np.array([one.which.ravel() for one in found])
    level = np.repeat(np.arange(shape[0]), shape[1])
    (p, _, step), _, _, unseen = gathered(found, mixture, which, level)
    limits = mixture.sampled_limits(draws, p, step, seed, feedback.check)
    limits[1] += unseen
    return limits.reshape(2, *shape)
