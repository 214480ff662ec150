from verification_cases import forecasts, write_cases


def inputs(folder):
    write_cases(folder, forecasts(cases=1))
    return {"ensemble": folder / "ensemble0.tif", "observed": folder / "observed0.tif"}
