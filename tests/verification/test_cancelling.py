import pytest

from volcprob.plugin.errors import Cancelled
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.report.cancellable import CancellablePage
from volcprob.plugin.report.figures import new_figure


def test_a_figure_stops_between_its_panels():
    figure, _ = new_figure(2, 2)
    answers, drawn = iter([False, False, True]), []
    figure.canvas.mpl_connect("draw_event", drawn.append)
    with pytest.raises(Cancelled):
        CancellablePage("", Feedback(cancelled=lambda: next(answers))).figure(figure, "")
    assert not drawn
