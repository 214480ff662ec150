"""The first steps of the tools that read an ensemble."""

from typing import Annotated, Any

from ...ensemble.chances import method_name
from ...ensemble.ensemble import Ensemble, open_ensemble, reopening
from ...ensemble.options import EnsembleInput, Reading
from ...errors import InputError
from ...formats.grid import Grid
from ...parameters import Param
from ...report.words import CONDITIONAL, SAMPLING_ONLY
from .run import Run

OtherEnsemble = Annotated[
    Any, Param("Second ensemble", "A folder, file or pattern, read in the same way.", "ensemble")
]


def load(run: Run, source: EnsembleInput) -> Ensemble:
    """Open the tool's one ensemble, and record what was understood in its outputs."""
    ensemble = load_another(run, source.ensemble, source)
    run.about.update(ensemble.about(), conditional=f"Results hold {CONDITIONAL}, not per year.")
    if settings := reopening(source):
        run.about["reopen"] = settings
    return ensemble


def load_another(run: Run, where: Any, reading: Reading) -> Ensemble:
    """Open one of several ensembles: log what was understood, and keep outputs off its files."""
    ensemble = open_ensemble(where, reading, run.feedback)
    run.protect(ensemble.paths)
    run.feedback.info("; ".join(f"{key}: {value}" for key, value in ensemble.about().items()))
    if len(ensemble) == 1:
        run.feedback.warn(f"{ensemble.members[0].place} is the only member of its ensemble.")
    return ensemble


def map_grid(run: Run, ensemble: Ensemble) -> Grid:
    grid = ensemble.map_grid()
    if not grid.crs:
        run.feedback.warn(
            "The files state no coordinate system, so the maps have none. Set CRS to overlay them "
            "on other layers."
        )
    return grid


def need_equal_weights(ensemble: Ensemble, what: str) -> None:
    if ensemble.design.kind != "equal":
        raise InputError(f"{what} needs equally weighted members. Clear WEIGHT_FIELD and STRATA.")


def record_limits(run: Run, method: str, confidence: float) -> None:
    run.about.update(method=method, confidence=f"{confidence:g}%", limits=SAMPLING_ONLY)


def record_chance_limits(run: Run, ensemble: Ensemble, method: str, confidence: float) -> None:
    record_limits(run, method_name(ensemble.design, method), confidence)
    if method.endswith("wald"):
        run.feedback.warn(
            "Wald limits are far too narrow for rare events, and say nothing where no member "
            "exceeds. Do not base decisions on them."
        )
