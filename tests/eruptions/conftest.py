import pytest

from volcprob.plugin.eruptions.options import FrequencyInput
from volcprob.plugin.eruptions.study import study
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.formats.tables.reading import read_table


@pytest.fixture(scope="session")
def gvp(data):
    """GVP's lists, each read once."""
    files = {
        "volcanoes": "Volcano_list.csv",
        "eruptions": "GVPDB2019.csv",
        "selected": "Selected_volcanoes.csv",
        "whelley": "Whelley_SEA.csv",
        "change_points": "Change_points_all.csv",
        "volcanoes5": "GVP_Volcano_List_Holocene_202603220718.xls",
        "eruptions5": "GVP_Eruption_Search_Result.xlsx",
    }
    return {name: read_table(data / "gvp" / file) for name, file in files.items()}


@pytest.fixture(scope="session")
def studied():
    return lambda *tables, **options: study(FrequencyInput(*tables, **options), Feedback())


@pytest.fixture(scope="session")
def world(gvp, studied):
    return studied(gvp["volcanoes"], gvp["eruptions"])


@pytest.fixture(scope="session")
def rates():
    """Runs the tool without its report, and returns the result with rows by (number, vei)."""
    from volcprob.plugin.jobs import load_tool

    def run(volcanoes, eruptions=None, also=(), **options):
        if isinstance(volcanoes, list):
            volcanoes = {"number": volcanoes}
        values = {"volcanoes": volcanoes, "eruptions": eruptions, **options}
        targets = dict.fromkeys(("output", "classes", *also))
        result = load_tool("frequencymagnitude").execute(values, targets, Feedback())
        table = result.output
        keys = zip(table.text("Volcano Number", "number", "volc_num"), table["vei"], strict=True)
        cells = zip(*(column.tolist() for column in table.columns.values()), strict=True)
        result.rows = {
            key: dict(zip(table.columns, row, strict=True))
            for key, row in zip(keys, cells, strict=True)
        }
        return result

    return run
