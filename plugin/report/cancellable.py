"""A page whose figures can be cancelled half drawn: one with many panels takes over a second."""

from typing import Any

from ..feedback import Feedback
from .page import Page


class CancellablePage(Page):
    def __init__(self, title: str, feedback: Feedback) -> None:
        super().__init__(title)
        self.feedback = feedback

    def figure(self, figure: Any, caption: str) -> Page:
        from matplotlib.artist import Artist

        check = self.feedback.check

        class Checkpoint(Artist):
            """Invisible, but visited whenever its panel is laid out or drawn."""

            def draw(self, *_: Any, **__: Any) -> None:
                check()

            get_tightbbox = draw

        for axes in figure.axes:
            axes.add_artist(Checkpoint()).set_clip_on(False)
        check()
        return super().figure(figure, caption)
