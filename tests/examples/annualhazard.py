from pathlib import Path

from helpers import plumes, write_members


def inputs(folder: Path) -> dict:
    write_members(folder / "vei4", plumes(8, seed=1), unit="kg/m2")
    write_members(folder / "vei5", 10 * plumes(8, seed=2), unit="kg/m2")
    tables = {
        "scenarios": "ensemble,volcano,vei\nvei4,262000,4\nvei5,262000,5\n",
        "rates": "number,name,vei,mean\n262000,Krakatau,4,0.004\n262000,Krakatau,5,0.001\n"
        "262000,Krakatau,6,0.0002\n",
        "sites": "name,lon,lat\nNear,105.05,-6.37\nFar,107,-7\n",
    }
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    files = {name: folder / f"{name}.csv" for name in tables}
    return files | {"thresholds": "1, 10", "return_periods": "1000"}
