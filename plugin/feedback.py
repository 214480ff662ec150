"""Progress, log lines and cancellation, the same for every front end."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from .errors import Cancelled

T = TypeVar("T")


class Feedback(NamedTuple):
    """Callbacks into the front end. The default is silent and never cancels."""

    info: Callable[[str], object] = lambda message: None
    warn: Callable[[str], object] = lambda message: None
    progress: Callable[[float], object] = lambda fraction: None
    cancelled: Callable[[], bool] = lambda: False

    def check(self, done: float | None = None) -> None:
        """Stop if the user has cancelled; otherwise report the fraction done."""
        if self.cancelled():
            raise Cancelled
        if done is not None:
            self.progress(done)

    def part(self, start: float, end: float) -> "Feedback":
        """The feedback for a step that fills this stretch of the progress bar."""
        return self._replace(progress=lambda done: self.progress(start + done * (end - start)))

    def each(self, items: Sequence[T]) -> Iterator[tuple[T, "Feedback"]]:
        """Each item with its share of the progress bar, checking for cancellation between."""
        for index, item in enumerate(items):
            self.check(index / len(items))
            yield item, self.part(index / len(items), (index + 1) / len(items))
