from verification_cases import forecasts, write_cases

from helpers import write_tif


def inputs(folder):
    *past, new = forecasts(cases=9, spread=0.3)
    layer = write_tif(folder / "new_forecast.tif", (new[1:] >= 1).mean(0).astype("f4"))
    return {"cases": write_cases(folder, past), "probability": layer, "thresholds": "1"}
