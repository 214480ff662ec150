"""Wording that must be the same wherever a result is shown."""

CONDITIONAL = "if this eruption happens"
SAMPLING_ONLY = (
    "The limits cover sampling error, from having only this many runs. They do not cover errors "
    "in the model, its inputs or the wind record."
)


def percent(probability: float) -> str:
    """Two significant figures, never rounded to an impossible 0% or a certain 100%."""
    if 0.99 < probability < 1:
        return f"{min(100 * probability, 99.9):.1f}%"
    return f"{float(f'{100 * probability:.2g}'):g}%"


def chance(estimate: float, lower: float, upper: float) -> str:
    """For example "about 1 in 4, between 23% and 32%"."""
    if estimate == 0:
        return f"not reached in any run; the chance is below {percent(upper)}"
    if estimate == 1:
        return f"reached in every run; the chance is above {percent(lower)}"
    if estimate > 0.95:
        odds = "more than 9 in 10"
    elif estimate > 0.36:
        odds = f"about {round(10 * estimate)} in 10".replace("5 in 10", "1 in 2")
    else:
        odds = f"about 1 in {float(f'{round(1 / estimate):.2g}'):,.0f}"
    return f"{odds}, between {percent(lower)} and {percent(upper)}"
