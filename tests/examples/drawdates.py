from datetime import date, timedelta


def inputs(folder):
    """Two years in which W blows for three days, N for two and NA for one."""
    regimes = ["W", "W", "W", "N", "N", "NA"]
    rows = [f"{date(2001, 1, 1) + timedelta(day)},{regimes[day % 6]}" for day in range(730)]
    catalogue = folder / "regimes.csv"
    catalogue.write_text("\n".join(["date,regime", *rows]) + "\n")
    return {"catalogue": catalogue, "count": 30}
