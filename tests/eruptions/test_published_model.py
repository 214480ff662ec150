import numpy as np
import pytest
from pytest import approx

from helpers import read_csv

SHARES = ("q_le3", "q_4", "q_5", "q_6", "q_7")
LEVELS = ("p05", "p50", "p95")


@pytest.fixture(scope="module")
def expected(shared):
    return lambda name: read_csv(shared / "reference/frequency" / f"{name}.csv")


@pytest.fixture(scope="module")
def published(gvp, rates):
    """The paper's 176 volcanoes and Leizhou Bandao, given by number alone, under each scheme."""
    numbers = [*gvp["selected"].text("volc_num"), "275010"]
    own = {"class_table": gvp["whelley"], "own_classes_only": True}
    return {
        scheme: rates(numbers, gvp["eruptions"], model="hayes2022", **options)
        for scheme, options in (("A1", {}), ("A2", own))
    }


def prior(result, name, fields):
    row = list(result.classes["class"]).index(name)
    return [result.classes[field][row] for field in fields]


def test_class_priors_of_the_authors(published, expected):
    for row in [row for row in expected("authors_class_priors") if row["scheme"] == "A1"]:
        theirs = [float(row[k]) for k in ("mean", "sd", "p_le3", "p4", "p5", "p6", "p7")]
        assert prior(published["A1"], row["cls"], ("mean", "sd", *SHARES)) == approx(theirs, 1e-9)


def test_a_volcano_in_two_classes_counts_in_its_first(published, expected):
    rows = [row for row in expected("own_class_priors") if "first listing" in row["scheme"]]
    assert len(rows) == 5
    for row in rows:
        theirs = [float(row[k]) for k in ("alpha", "beta", "le3", "4", "5", "6", "7")]
        assert prior(published["A2"], row["cls"], ("a", "b", *SHARES)) == approx(theirs, 1e-5)


def test_records_of_the_176(gvp, studied, expected):
    numbers, _, records = studied(gvp["selected"], gvp["eruptions"]).evidence.subjects
    rows = expected("authors_records_176")
    assert len(rows) == 176
    for row in rows:
        record = records[numbers.index(row["volcano"])]
        ours = [record["explosive"], record["rate"] + record["blank_rate"], *record["window"]]
        theirs = [float(row[k]) for k in ("n_gate", "rate", "n_le3", "n4", "n5", "n6", "n7")]
        assert ours == approx(theirs, rel=1e-9), row["volcano"]


def test_closed_forms(published, expected):
    for row in expected("own_published_tables"):
        ours = published[row["scheme"]].rows[row["volcano"], row["vei"].replace("le", "<=")]
        assert [ours[k] for k in LEVELS] == approx([float(row[k]) for k in LEVELS], 1e-3, 0), row


def test_merapi_as_the_authors_stored_it(published, expected):
    tolerances = {"any": 0.02, "le3": 0.01, "4": 0.05, "5": 0.08, "6": 0.12, "7": 0.3}
    for row in expected("authors_tables")[:6]:
        ours, tolerance = (
            published["A1"].rows["263250", row["vei"].replace("le", "<=")],
            tolerances[row["vei"]],
        )
        for level in ("p50", "p95"):
            assert ours[level] == approx(float(row[level]), tolerance)
        if row["vei"] == "7":  # their program repeats the median here
            assert ours["p05"] < ours["p50"] / 5
        else:
            assert ours["p05"] == approx(
                float(row["p05"]), 0.2 if row["vei"] in "456" else tolerance
            )


def test_power_law_fills_the_empty_top_bins(gvp, rates, published):
    tail = rates([275010], gvp["eruptions"], model="hayes2022", power_law=True).rows
    plain = published["A1"].rows
    assert plain["275010", "5"]["mean"] == 0
    for field in ("mean", "p50", "p95"):
        found = [tail["275010", vei][field] for vei in "4567"]
        assert found == approx(plain["275010", "4"][field] * 0.1 ** np.arange(4), abs=0, rel=1e-6)


def test_uncertain_eruptions_keep_the_term_for_blank_veis(studied):
    from volcprob.plugin.formats.tables.table import Table

    eruptions = Table({
        "number": [269999] * 3, "year": [1900, 1950, 1919], "vei": [2, 2, np.nan],
        "category": ["Confirmed Eruption", "Uncertain Eruption", "Uncertain Eruption"],
    })  # fmt: skip
    found = studied(Table({"number": [269999]}), eruptions, uncertain=True, last_year=2019)
    record = found.evidence.subjects.records[0]
    assert (record["rate"], record["blank_rate"]) == approx((2 / 249, 1 / 100))


def test_a_submarine_volcano_has_no_published_result(gvp, rates):
    result = rates([243040], gvp["eruptions"], also=["report", "ranked"], model="hayes2022")
    row = result.rows["243040", "4"]
    assert np.isnan([row["mean"], row["p95"], row["chance"]]).all()
    assert "no result" in row["status"] and "eight times" in result.warnings[0]


def test_sensitivity_equals_separate_runs(gvp, rates):
    import volcprob

    tables = {"number": [263250, 263240]}, gvp["eruptions"]
    result = volcprob.frequencysensitivity(*tables, model="hayes2022")
    table, before = result.output, rates(*tables, model="hayes2022").output["mean"]
    for choice, change in {
        "completeness: 95% dates": {"completeness": "95"},
        "uncertain eruptions: counted": {"uncertain": True},
        "model: default": {"model": "default"},
    }.items():
        after = rates(*tables, **{"model": "hayes2022", **change}).output["mean"]
        assert not np.allclose(after, before, 1e-3, 0)
        assert table["ratio"][table["choice"] == choice] == approx(after / before)
    assert {"power-law tail: on", "pool: regional"} < set(result.summary["choice"])
    assert "<img" in result.report
