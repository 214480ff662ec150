"""What a file's name alone says about it."""

import re
from collections import Counter

DIGITS = re.compile(r"(\d+)")
ZEROS = str.maketrans("123456789", "0" * 9)
TIFF = (".tif", ".tiff")
SIDECARS = (
    ".xml", ".prj", ".tfw", ".tifw", ".wld", ".qml", ".ovr", ".msk", ".aux", ".hdr", ".rdc",
    ".sgrd", ".mgrd", ".stx", ".idx", ".sld", ".qmd", ".qpj", ".cpg", ".rrd", "-wal", "-shm",
    ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".json", ".geojson", ".shp", ".shx", ".dbf", ".kml",
    ".kmz", ".qgs", ".qgz", ".md", ".pdf", ".doc", ".docx", ".html", ".png", ".jpg", ".jpeg",
    ".gif", ".svg", ".ps", ".py", ".sh", ".r", ".m", ".mat", ".yml", ".yaml", ".toml", ".ini",
    ".cfg", ".conf", ".inp", ".log", ".lst", ".err", ".md5", ".sha256", ".utm", ".gen", ".src",
    ".grn", ".tgsd", ".pts", "thumbs.db", "~",
    # What FALL3D keeps beside its results.
    ".rst.nc", ".dbs.nc", ".pts.nc", ".met.nc",
)  # fmt: skip
LOGS = re.compile(r"log\b|errors?\b|std(out|err)|slurm|nohup", re.I)
# FLEXPART's other NetCDF files, terrain and notes.
UNRELATED = re.compile(
    r"(partoutput|partinit|receptor_|totals\.nc)|(dem|dtm|topo(graphy)?|terrain|elevation)\."
    r"|(readme|notes?|licen[sc]e)\b",
    re.I,
)
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".gz", ".bz2", ".xz", ".zip")
EXTENSION = re.compile(r"(\.res)?\.(?!\w*\d\d)[a-z]\w{0,4}$", re.IGNORECASE)
COPY = re.compile(r"( - copy( \(\d+\))?| copy( \d+)?| ?\((copy|\d+)\)|_copy)(?=\.\w+$)", re.I)
QUANTITY = re.compile(
    r"(?<![a-z])(load|thick(?:ness)?|arrival|conc(?:entration)?|duration)(?![a-z])"
)
STATISTIC = re.compile(
    r"(?<![a-z])(ens)?(mean|average|avg|median|std|stdev|max|min|sum|prob|probability|exceedance"
    r"|percentile|quantile)(?![a-z])"
)
STEP = re.compile(r"(?<![a-z\d])((t|time|step)_?\d+|f\d{3}|\d+_?(h|hrs?|hours))(?![a-z\d])")
DATE = re.compile(r"\d{4}[-_]?\d\d[-_]?\d\d")
FULL = {"thick": "thickness", "conc": "concentration"}


def in_order(names: list[str]) -> list[str]:
    """With m2 before m10."""
    padded = len(set("\0".join(names).translate(ZEROS).split("\0"))) == 1
    return sorted(names, key=None if padded else _natural)


def _natural(name: str) -> list:
    parts: list = DIGITS.split(name.lower())
    parts[1::2] = map(int, parts[1::2])
    return parts


def shape(name: str) -> str:
    """The same for names that differ only in their numbers."""
    return DIGITS.sub("#", name.lower())


def unlike_the_rest(names: list[str]) -> list[str]:
    """The odd ones out, where most names differ only in their numbers."""
    zeroed = "\0".join(names).translate(ZEROS).split("\0")  # far quicker than a shape for each
    shapes = {name: shape(name) for name in set(zeroed)}
    usual, count = Counter(map(shapes.get, zeroed)).most_common(1)[0]
    if count < max(3, 2 * len(names) / 3):
        return []
    return [name for name, like in zip(names, zeroed, strict=True) if shapes[like] != usual]


def steps_of_one_run(names: list[str]) -> list[str]:
    """Names such as run1_t06 and run1_t12, if there are other runs too."""
    if not STEP.search(names[0].lower()) or DATE.search(names[0]):  # a date's hour is a start
        return []
    runs = [STEP.sub("", name.lower()) for name in names]
    first = [name for name, run in zip(names, runs, strict=True) if run == runs[0]]
    return first if 1 < len(first) < len(names) else []


def stem(name: str) -> str:
    """Without the extension, unless that is a member's number, as in cdump.001."""
    return name[:-4] if name.endswith(".tif") else EXTENSION.sub("", name)


def quantity(name: str) -> str:
    """The quantity that a name spells out, if any: "load" for run3_load.tif."""
    return "_".join(FULL.get(word, word) for word in QUANTITY.findall(name.lower()))


def plain(name: str) -> str:
    """For matching what users type: Air_Concentration is Air Concentration."""
    return re.sub(r"[\W_]+", "", name.casefold())
