"""A study's results as the fields of tables."""

from zlib import crc32

import numpy as np

from ..errors import InputError
from ..feedback import Feedback
from ..formats.tables.table import Table
from ..stats.gamma_poisson import chance_within
from .evidence import UNKNOWN
from .posterior import ONE_ERUPTION, ROWS, SUFFIXES
from .study import Study

MAX_DRAWS = 5_000_000


def rate_fields(study: Study, years: float, feedback: Feedback) -> dict[str, np.ndarray]:
    """Each by (ROWS, volcano), or by a shape that broadcasts to it."""
    posterior, records = study.posterior, study.evidence.subjects.records
    mean, covariance = posterior.moments()
    sd = np.sqrt(np.einsum("vii->vi", covariance).clip(0))
    scale = sd[:, :, None] * sd[:, None, :]
    correlation = (covariance / np.where(scale > 0, scale, np.inf)).round(10)
    unknown = np.array(study.evidence.sources) == UNKNOWN

    def whole(values: np.ndarray) -> np.ndarray:
        shape = (len(ROWS), len(unknown))
        return np.ma.array(
            np.broadcast_to(values, shape).astype(int), mask=np.broadcast_to(unknown, shape)
        )

    return {
        "class": np.array([posterior.classes], object),
        "vei": np.array(ROWS, object)[:, None],
        "mean": mean.T,
        **dict(zip(("p05", "p50", "p95"), posterior.percentiles(feedback).T, strict=True)),
        "years": np.array([[years]]),
        "chance": chance_within(mean, sd**2, years).T,
        "n_erupt": whole(posterior.counts.T),
        "from_year": whole(posterior.after.T + 1),
        "to_year": whole(records["last"]),
        "status": _status(study),
        "model": np.array([[study.options.model]], object),
        "weights": np.array([posterior.weights], object),
        "sd": sd.T,
        **{f"corr_{name}": correlation[:, :, at].T for at, name in enumerate(SUFFIXES, 1)},
    }


def _status(study: Study) -> np.ndarray:
    began = study.evidence.subjects.records["erupting"]
    parts = zip(study.evidence.sources, study.posterior.notes, began.tolist(), strict=True)
    texts = [
        source
        + f"; {note}" * bool(note and not (source == UNKNOWN and note.startswith("class prior")))
        + f"; eruption under way since {year:.0f}: the rate counts only new ones" * (year == year)
        for source, note, year in parts
    ]
    status = np.tile(np.array(texts, object), (len(ROWS), 1))
    status[-2:][study.posterior.single.T[-2:]] += f"; {ONE_ERUPTION}"
    return status


def draws_table(study: Study, count: int, feedback: Feedback) -> Table:
    """A row per volcano and draw. Each volcano has its own stream, whatever else is selected."""
    _, numbers, names, _ = study.volcanoes
    if len(numbers) * count > MAX_DRAWS:
        raise InputError(
            f"{count:,} draws for each of {len(numbers):,} volcanoes would pass the limit of "
            f"{MAX_DRAWS:,} rows. Lower N_DRAWS, or select fewer volcanoes."
        )
    rates = np.empty((len(numbers), count, len(SUFFIXES)))
    for row, _ in feedback.each(range(len(numbers))):
        stream = crc32(numbers[row].encode()) if numbers[row] else row
        rates[row] = study.posterior.draw(
            row, np.random.default_rng([study.options.seed, stream]), count
        )
    return Table({
        "number": np.repeat(np.array(numbers, object), count),
        "name": np.repeat(np.array(names, object), count),
        "draw": np.tile(np.arange(1, count + 1), len(numbers)),
        "rate_any": rates.sum(2).ravel(),
        **{f"rate_{name}": rates[:, :, at].ravel() for at, name in enumerate(SUFFIXES)},
    })  # fmt: skip


def weights_table(study: Study) -> Table:
    """Where only one scheme applies to each volcano, it has all the weight."""
    alone = dict.fromkeys(text.rpartition(" ")[0] for text in study.posterior.weights)
    rows = [{"schemes": name, "scheme": name, "weight": 1.0} for name in alone]
    return from_rows(study.posterior.weight_table or rows)


def from_rows(rows: list[dict]) -> Table:
    return Table({field: [row[field] for row in rows] for field in rows[0]})
