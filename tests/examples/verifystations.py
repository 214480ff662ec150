from verification_cases import forecasts, write_stations


def inputs(folder):
    stations = write_stations(folder / "stations.csv", forecasts(cases=10, shape=(1, 8)))
    return {"stations": stations, "thresholds": "1"}
