from helpers import plumes, write_members


def inputs(folder):
    return {"ensemble": write_members(folder / "runs", plumes(5), unit="kg/m2")}
