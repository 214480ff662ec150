"""Time axes from dates in any CF calendar. An instant is seconds since 1970 in its calendar."""

import re
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..product import Times

DAY = 86_400
SECONDS = {
    "": 3600, "h": 3600, "hr": 3600, "hour": 3600, "d": DAY, "day": DAY, "min": 60, "minute": 60,
    "s": 1, "sec": 1, "second": 1, "millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9,
}  # fmt: skip
COMMON = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
LEAP = (31, 29, *COMMON[2:])
# The month lengths that repeat, from January 1970.
CYCLES = {
    "noleap": COMMON, "365_day": COMMON, "all_leap": LEAP, "366_day": LEAP, "360_day": (30,) * 12,
    "julian": COMMON * 2 + LEAP + COMMON,
}  # fmt: skip
GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")
EPOCH = re.compile(
    r"(\d{1,4})(?:-(\d\d?)(?:-(\d\d?))?)?(?:[ T_]+(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?|0+:0+)?",
    re.IGNORECASE,
)


class Calendar(NamedTuple):
    name: str = "proleptic_gregorian"

    def month_start(self, months: np.ndarray | int) -> np.ndarray:
        """The day on which each month begins. Both count from January 1970."""
        if self.name in GREGORIAN:
            return np.asarray(months).astype("M8[M]").astype("M8[D]").astype(np.int64)
        starts = np.array([0, *accumulate(CYCLES[self.name])])
        turns, month = np.divmod(months, len(starts) - 1)
        return turns * starts[-1] + starts[month]

    def dates(self, instants: np.ndarray) -> tuple[str, ...]:
        if self.name in GREGORIAN:
            return tuple(instants.astype("M8[s]").astype(str).tolist())
        starts = np.array([0, *accumulate(CYCLES[self.name])])
        days, seconds = np.divmod(instants, DAY)
        turns, day = np.divmod(days, starts[-1])
        month = np.searchsorted(starts, day, "right") - 1
        months = (turns * (len(starts) - 1) + month).astype("M8[M]").astype(str)
        clocks = seconds.astype("M8[s]").astype(str)
        parts = zip(months, day - starts[month] + 1, clocks, strict=True)
        return tuple(f"{ym}-{d:02d}{clock[10:]}" for ym, d, clock in parts)

    def instants(self, values: np.ndarray, units: str) -> np.ndarray:
        """From numbers in "hours since DATE". Plain "hours" give seconds from zero."""
        step, _, since = (part.strip() for part in units.lower().partition(" since "))
        step = step.removesuffix("s") if len(step) > 1 else step
        epoch = EPOCH.fullmatch(since or "1970")
        whole_months = step in ("month", "year") and since and not (values % 1).any()
        if not epoch or not (step in SECONDS or whole_months):
            raise InputError(f"its time unit, {units!r}, is not of the form 'hours since DATE'.")
        if not (np.abs(values) * SECONDS.get(step, 366 * DAY) < 1e14).all():
            raise InputError("its time axis has unwritten steps. Wait for the run to finish.")
        year, month, day = (int(part or 1) for part in epoch.groups()[:3])
        hour, minute, second = (float(part or 0) for part in epoch.groups()[3:6])
        zone = (60 * int(epoch[8] or 0) + int(epoch[9] or 0)) * (-60 if epoch[7] == "-" else 60)
        offset: Any = (day - 1) * DAY + hour * 3600 + minute * 60 + second - zone
        months = (year - 1970) * 12 + month - 1
        if whole_months:
            start = self.month_start(months + values.astype(int) * (12 if step == "year" else 1))
        else:
            offset = offset + values * SECONDS[step]
            # The standard calendar is Julian before October 1582, and 13 days apart by 1970.
            julian = self.name in GREGORIAN[:2] and (year, month, day) < (1582, 10, 15)
            start = (
                Calendar("julian").month_start(months) + 13 if julian else self.month_start(months)
            )
        return np.rint(start * DAY + offset).astype(np.int64)


STANDARD = Calendar()


def calendar_named(name: str) -> Calendar:
    name = name.lower() or "standard"
    if name not in (*GREGORIAN, *CYCLES):
        raise InputError(f"its calendar, {name!r}, is not one that CF defines.")
    return Calendar(name)


def instant(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0
) -> int:
    """A year of two digits lies in 1940-2039, as in HYSPLIT."""
    year += 0 if year >= 100 else 2000 if year < 40 else 1900
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except (ValueError, OverflowError):
        raise InputError(f"it holds an impossible date, {year}-{month}-{day}.") from None
    return int((moment - datetime(1970, 1, 1)).total_seconds())


def name_instant(text: str) -> int | None:
    """From either of NAME's spellings: 0300UTC 18/04/2010, or 18/04/2010 03:00 UTC."""
    if found := re.search(r"(\d\d)(\d\d)\s*UTC\s+(\d\d?)/(\d\d?)/(\d{4})", text):
        hour, minute, day, month, year = map(int, found.groups())
        return instant(year, month, day, hour, minute)
    if found := re.search(r"(\d\d?)/(\d\d?)/(\d{4})\s+(\d\d?):(\d\d)(?::(\d\d))?", text):
        day, month, year, *clock = map(int, found.groups("0"))
        return instant(year, month, day, *clock)
    return None


def time_axis(
    ends: np.ndarray,
    spans: np.ndarray | None = None,
    start: int | None = None,
    calendar: Calendar | None = STANDARD,
    totals: bool = False,
) -> Times:
    """From ascending instants and averaging periods in seconds. No calendar means no dates."""
    if not len(ends):
        raise InputError("it has no time steps. Wait for the run to finish, or remove the file.")
    if (np.diff(ends) <= 0).any():
        raise InputError("its time axis holds the same time twice.")
    if spans is not None and not (spans > 0).any():
        spans = None
    if totals and spans is not None:
        earlier = np.r_[ends[0] - spans[0] if start is None else start, ends[:-1]]
        overlap = (ends - spans < earlier)[min(1, len(ends) - 1) :]
        spans = None if overlap.any() else spans  # running totals are snapshots of the deposit
    if start is None or ends[0] < start >= ends[-1]:  # a run backwards in time starts at its end
        start = ends[0] - (0 if spans is None else spans[0])
    dates = calendar.dates(ends) if calendar else None
    return Times((ends - start) / 3600, dates, None if spans is None else spans / 3600)
