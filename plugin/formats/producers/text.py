"""Numbers from the rows of text files."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np

from ...errors import InputError

CUT_SHORT = "it ends in the middle of a row. Wait for the run to finish, or copy the file again."


def numeric(words: Sequence[bytes]) -> bool:
    try:
        return len([float(word) for word in words]) > 0
    except ValueError:
        return False


def ended(body: bytes, width: int) -> None:
    """Stop if the last row has fewer than `width` numbers, or may have lost digits."""
    last = body[-100 * width :].rstrip().rpartition(b"\n")[2]
    if not last.startswith(b"#") and (len(last.split()) < width or not body[-1:].isspace()):
        raise InputError(CUT_SHORT)


def columns(
    body: bytes, wanted: Sequence[int] | None, dtype: Any = float, delimiter: str | None = None
) -> np.ndarray:
    """Some columns of the rows, which must not be all blank."""
    try:
        rows = 1 if np.dtype(dtype).names else 2
        return np.loadtxt(
            BytesIO(body), dtype, "#", delimiter, usecols=wanted, ndmin=rows, encoding="latin1"
        )
    except ValueError as error:
        raise InputError(f"its rows are damaged: {str(error)[:200]}") from None
