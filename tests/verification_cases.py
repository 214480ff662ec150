"""Tables of forecast cases for the verification tests, written with GDAL."""

import numpy as np

from helpers import write_tif


def correlated(cases, fields, shape=(10, 12), seed=0):
    """Standard normal (case, field, row, column), sharing most of its noise across each field."""
    rng = np.random.default_rng(seed)
    return 0.8 * rng.normal(size=(cases, fields, 1, 1)) + 0.6 * rng.normal(
        size=(cases, fields, *shape)
    )


def forecasts(cases=12, n=6, spread=1.0, shape=(10, 12), seed=0):
    """Loads with a dry edge. Field 0 is the observation; at spread 1 it is like any member."""
    noise = correlated(cases, n + 1, shape, seed)
    noise[:, 1:] *= spread
    loads = np.exp(np.linspace(-6, 3, shape[1]) + noise).astype("f4")
    return np.where(loads < 0.1, 0, loads)


def write_cases(folder, fields, observed=None, unit="kg/m2", **columns):
    """cases.csv, with a multiband ensemble and an observed raster for each of `fields`."""
    lines = [",".join(["ensemble", "observed", *columns])]
    for case, values in enumerate(fields):
        write_tif(folder / f"ensemble{case}.tif", values[1:], unit=unit)
        write_tif(folder / f"observed{case}.tif", values[0], **(observed or {"unit": unit}))
        own = [str(column[case]) for column in columns.values()]
        lines.append(",".join([f"ensemble{case}.tif", f"observed{case}.tif", *own]))
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")
    return folder / "cases.csv"


def write_stations(path, fields):
    """The same values as a table: a row per case and cell."""
    cases, size = fields.shape[:2]
    rows = fields.reshape(cases, size, -1).swapaxes(1, 2)
    lines = [",".join(["case", "observed", *(f"m{number}" for number in range(1, size))])]
    lines += [",".join([str(c), *map(repr, row)]) for c in range(cases) for row in rows[c].tolist()]
    path.write_text("\n".join(lines) + "\n")
    return path
