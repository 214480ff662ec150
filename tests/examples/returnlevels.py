import numpy as np

from helpers import write_tif


def inputs(folder):
    maxima = np.random.default_rng(0).gumbel(40, 10, (40, 6, 8)).astype("f4")
    return {"ensemble": write_tif(folder / "maxima.tif", maxima), "block_length": 1}
