"""The errors that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """A problem that the user can fix. The message names the file or field, cause and cure."""


class Cancelled(Exception):
    """The user stopped the run."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
