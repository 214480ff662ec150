from verification_cases import forecasts, write_cases


def inputs(folder):
    return {"cases": write_cases(folder, forecasts(cases=10)), "thresholds": "1"}
