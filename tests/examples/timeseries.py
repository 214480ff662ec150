from timed_runs import clouds, write_runs


def inputs(folder):
    sites = folder / "airports.csv"
    sites.write_text("name,lon,lat\nWest,0,59\nEast,3,58\nAbroad,40,40\n")
    runs = write_runs(folder / "timed", clouds(8, 12))
    return {"ensemble": runs, "sites": sites, "thresholds": "0.2, 2 mg/m3"}
