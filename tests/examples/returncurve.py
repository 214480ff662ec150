import numpy as np


def inputs(folder):
    peaks = np.random.default_rng(0).gumbel(40, 10, 40)
    path = folder / "peaks.csv"
    path.write_text("year,peak\n" + "".join(f"{1980 + i},{p:.1f}\n" for i, p in enumerate(peaks)))
    return {"input": path, "field": "peak"}
