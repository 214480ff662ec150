"""Units of measure."""


def same_unit(one: str | None, other: str | None) -> bool:
    """Whether two spellings mean the same unit."""
    return one == other
