"""From what the user pointed at to a list of members."""

from collections import Counter
from typing import Any, NamedTuple

from ..errors import InputError, listing
from ..feedback import Feedback
from ..formats.producers import UNNAMED
from ..formats.product import Product
from .filenames import plain, quantity
from .member import Member, matching, offered, opening
from .options import Reading
from .runs import ModelRun, find_runs


class Choice(NamedTuple):
    variable: str  # what to set VARIABLE to
    label: str  # of the part of each run that holds it
    product: Product  # closed, so only to be described


def find_members(source: Any, reading: Reading, feedback: Feedback) -> list[Member]:
    """The runs in a folder, file, pattern or list of files, with any member axis unexpanded."""
    runs = find_runs(source, reading.sum_subfolders, feedback)
    return _members(runs, (reading.variable or "").strip())


def _members(runs: list[ModelRun], variable: str) -> list[Member]:
    shown = next(iter(runs[0].parts.values())).variable
    if shown and variable and plain(shown) != plain(variable.partition("[")[0]):
        raise InputError(f"The layers show {shown}, but VARIABLE is {variable}. Leave it empty.")
    if not has_parts(runs):
        members = [member for run in runs for member in run.parts.values()]
        return [m._replace(variable=variable) for m in members] if shown and variable else members
    label, inner = _chosen(runs, variable or shown or "")
    if lacking := [run.place for run in runs if label not in run.parts]:
        raise InputError(
            f"These runs have no file of {variable or shown}: {listing(lacking, 6)}. Restore "
            "the files, remove the runs, or choose the members with a pattern."
        )
    return [run.parts[label]._replace(variable=inner) for run in runs]


def has_parts(runs: list[ModelRun]) -> bool:
    """Whether VARIABLE has files to choose between."""
    labels = {label for run in runs for label in run.parts}
    return len({quantity(label) for label in labels}) > 1 or any(len(r.parts) > 1 for r in runs)


def choices(runs: list[ModelRun]) -> list[Choice]:
    """What VARIABLE can be, going by the first run that has each kind of file."""
    if has_parts(runs):
        firsts = _firsts(runs)
    else:  # a run with more files may hold more products
        fullest = max(runs, key=lambda run: len(next(iter(run.parts.values())).paths))
        firsts = fullest.parts
    found = []
    for label, member in list(firsts.items())[:100]:
        with opening(member) as closing:
            for product in offered(member, closing):
                by_file = member.producer in UNNAMED and len(firsts) > 1
                found.append(Choice(label if by_file else product.name, label, product))
    counts = Counter(choice.variable for choice in found)
    return [
        c._replace(variable=f"{c.label}:{c.product.name}") if counts[c.variable] > 1 else c
        for c in found
    ]


def _firsts(runs: list[ModelRun]) -> dict[str, Member]:
    firsts: dict[str, Member] = {}
    for run in runs:
        for label, member in run.parts.items():
            firsts.setdefault(label, member)
    return firsts


def _chosen(runs: list[ModelRun], variable: str) -> tuple[str, str]:
    """The label of the files to read, and the variable within them."""
    firsts = _firsts(runs)
    name, bracket, rest = variable.partition("[")
    outer, _, inner = name.partition(":")
    for label, member in firsts.items():
        if plain(outer) in (plain(label), plain(member.paths[0].name)):
            within = inner or ("value" if bracket else "")
            if member.producer in UNNAMED or inner:
                return label, within + bracket + rest
    offers = choices(runs)
    holding = {c.label for c in offers if variable and matching([c.product], variable)}
    holding = {label for label in holding if firsts[label].producer not in UNNAMED}
    if len(holding) == 1:
        return holding.pop(), variable
    alike = [label for label in firsts if plain(label) == plain(variable)] or [
        label
        for label in firsts
        if quantity(variable)
        and quantity(label) == quantity(variable)
        and firsts[label].producer in UNNAMED
    ]
    if len(alike) == 1 and not holding:
        return alike[0], ""
    names = listing((c.variable for c in offers if not c.product.auxiliary), 40)
    fault = (
        f"{variable} is not one thing that the runs hold"
        if variable
        else "The runs hold several things"
    )
    crowded = next((run for run in runs if len(run.parts) > 1), None)
    more = ""
    if crowded and all(part.producer in UNNAMED for part in crowded.parts.values()):
        more = (
            f" If the files of a run, such as {crowded.place}, add up to one member, as in "
            "TephraProb, set SUM_SUBFOLDERS. If each is a member, give a pattern such as runs/*/*."
        )
    raise InputError(f"{fault}. Set VARIABLE to one of: {names}.{more}")
