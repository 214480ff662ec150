"""What both models need to know of a volcano's eruptions: a few counts and spans of years."""

from collections.abc import Sequence

import numpy as np

from .catalogue import Eruptions

BINS = ("<=3", "4", "5", "6", "7")
FADINGS = (100, 50)  # years over which an eruption's weight falls to 1/e
RECORD = np.dtype([
    ("after", float, 2),  # the years after which small and large eruptions are all recorded
    ("last", float),
    ("count", float),  # eruptions since the record of small ones is complete, blank VEIs too
    ("faded", float, 2),  # the same, with old ones counting for less
    ("small", float),  # those of VEI 3 or less
    ("large", float),  # those of VEI 4 or more
    ("old", float),  # large eruptions before then
    ("split", float, 4),  # VEI 4 to 7, since the earlier of the two years
    ("window", float, 5),  # by bin, each since its own year
    ("explosive", float),  # those of them with a VEI of 1 or more
    ("rate", float),  # their rate
    ("blank_rate", float),  # the rate of eruptions of any age with no VEI
    ("listed", float, 6),  # by bin and blank, in the whole catalogue, uncertain and undated too
    ("erupting", float),  # the start of an eruption that is under way at the end; otherwise NaN
])  # fmt: skip


def no_records(count: int) -> np.ndarray:
    """Of volcanoes about which nothing is known: no eruptions, but no quiet years either."""
    records = np.zeros(count, RECORD)
    records["erupting"] = np.nan
    return records


def summarise(
    numbers: Sequence[str], eruptions: Eruptions, after: np.ndarray, last: int, uncertain: bool
) -> np.ndarray:
    """A record for each volcano, up to the end of the year `last`."""
    places = {number: place for place, number in enumerate(numbers) if number}
    at = np.array([places.get(number, -1) for number in eruptions.volcano.tolist()], int)
    kept = (at >= 0) & ~(eruptions.year > last)
    at, year, vei, end = at[kept], eruptions.year[kept], eruptions.vei[kept], eruptions.end[kept]
    size = np.where(np.isnan(vei), 5, np.clip(vei - 3, 0, 4))
    counted = (eruptions.confirmed[kept] | uncertain) & ~np.isnan(year)
    since_small, since_large = counted & (year > after[at].T)
    large = vei >= 4

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(at, weights, len(numbers))

    def by_size(chosen: np.ndarray) -> np.ndarray:
        return np.stack([total(chosen & (size == index)) for index in range(6)], 1)

    def earliest(chosen: np.ndarray) -> np.ndarray:
        years = np.full(len(numbers), np.nan)
        np.fmin.at(years, at[chosen], year[chosen])
        return years

    records = no_records(len(numbers))
    records["after"], records["last"] = after, last
    records["count"] = total(since_small)
    for column, years in enumerate(FADINGS):
        weights = np.where(since_small, np.exp((year - last - 0.5) / years), 0)
        records["faded"][:, column] = total(weights)
    records["small"], records["large"] = total(since_small & (vei < 4)), total(since_small & large)
    records["old"] = total(counted & ~since_small & large)
    records["split"] = by_size(since_small | since_large)[:, 1:5]
    in_window = np.where(large, since_large, since_small)
    records["window"] = by_size(in_window)[:, :5]
    records["explosive"] = total(in_window & (vei >= 1))
    spans = np.maximum(last - after, 1)
    records["rate"] = (
        records["window"][:, 0] / spans[:, 0] + records["window"][:, 1:].sum(1) / spans[:, 1]
    )
    blank = counted & np.isnan(vei)
    records["blank_rate"] = total(blank) / np.fmax(last - earliest(blank), 1)
    records["listed"] = by_size(np.ones(len(at), bool))
    records["erupting"] = earliest(counted & (end > last))
    return records


def exposure(records: np.ndarray, fading: str) -> tuple[np.ndarray, np.ndarray]:
    """Eruptions and years of complete record."""
    years = np.maximum(records["last"] - records["after"][:, 0], 0)
    if fading == "none":
        return records["count"], years
    span = int(fading)
    return records["faded"][:, FADINGS.index(span)], -span * np.expm1(-years / span)
