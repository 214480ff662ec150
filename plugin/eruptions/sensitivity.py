"""The choices behind the rates, changed one at a time."""

from dataclasses import replace

from .completeness import LEVELS
from .options import FrequencyInput


def variants(base: FrequencyInput) -> dict[str, FrequencyInput]:
    """Every other value of each choice that can matter, by what it is called in the outputs."""
    published = base.model == "hayes2022"
    own = bool(base.class_field) or base.class_table is not None
    changes: dict[str, dict] = {
        "model: default": {"model": "default"},
        "model: hayes2022": {"model": "hayes2022"},
        "pool: global": {"pool": "global"},
        "pool: regional": {"pool": "regional"},
    }
    if base.eruptions is not None:
        changes |= {f"completeness: {level}% dates": {"completeness": level} for level in LEVELS}
        changes["completeness: without own dates"] = {"completeness_table": None}
        changes["uncertain eruptions: counted"] = {"uncertain": True}
        changes["uncertain eruptions: left out"] = {"uncertain": False}
    if published:
        changes["power-law tail: on"] = {"power_law": True}
        changes["power-law tail: off"] = {"power_law": False}
    else:
        changes |= {f"fading: {years}": {"fading": years} for years in ("100", "50", "none")}
        changes["pool: both"] = {"pool": "both"}
    if own:
        none = {"class_field": None, "class_table": None, "own_classes_only": False}
        changes["classes: by type only"] = none
        changes["classes: own only"] = {"own_classes_only": True}
    if not published and (own or base.pool == "both"):
        changes["classes: own and by type"] = {"own_classes_only": False}
        methods = ("stacking", "pseudo-bma", "pseudo-bma-bootstrap")
        changes |= {f"weights: {method}": {"combine": method} for method in methods}
    return {
        name: replace(base, **change)
        for name, change in changes.items()
        if any(getattr(base, field) != value for field, value in change.items())
    }
