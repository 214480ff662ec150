from helpers import plumes, write_tif


def inputs(folder):
    write_tif(folder / "a.tif", plumes(seed=1))
    write_tif(folder / "b.tif", 2 * plumes(20, seed=2))
    (folder / "models.csv").write_text("name,ensemble,weight\nA,a.tif,2\nB,b.tif,1\n")
    return {"models": folder / "models.csv", "thresholds": "1, 10"}
