LOGS = """\
distance,top,bottom,class
0,0,2,soil
0,2,5,pumice
0,5,10,clay
20,0,1.5,soil
20,1.5,6,pumice
20,6,9,clay
45,0,3,soil
45,3,4,pumice
45,4,7,clay
60,0,3.5,soil
60,3.5,10,clay
"""


def inputs(folder):
    (path := folder / "logs.csv").write_text(LOGS)
    return {"input": path}
