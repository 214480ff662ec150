import numpy as np
import pytest
from numpy.testing import assert_allclose

import volcprob
from helpers import write_tif
from volcprob import InputError


@pytest.fixture
def runs(tmp_path):
    """Four one-cell members, of which only run 10 exceeds 1."""
    for number in (1, 2, 3, 10):
        write_tif(tmp_path / f"run_{number:03d}_ash.tif", np.full((1, 1), number // 5, "f4"))
    return tmp_path


def chance(runs, members, **options):
    return volcprob.exceedance(runs, 1, members=members, **options)


@pytest.mark.parametrize(
    "ids",
    [
        [10, 3, 2, 1],
        ["010", "003", "002", "001"],
        [f"RUN_{n:03d}_ash" for n in (10, 3, 2, 1)],
        [f"C:\\runs\\run_{n:03d}_ash.tif" for n in (10, 3, 2, 1)],
    ],
)
def test_members_join_by_id_or_name_not_by_row(runs, ids):
    found = chance(runs, {"Member": ids, "w": [7, 1, 1, 1]}, weight_field="w")
    assert found.probability.values.item() == pytest.approx(0.7)
    assert found.effective_size == pytest.approx(100 / 52)


@pytest.mark.parametrize(
    ("members", "options", "message"),
    [
        ({"member": [1, 2, 3]}, {}, "run_010_ash"),
        ({"member": [1, 2, 3, 10, 10]}, {}, "twice"),
        ({"other": [1, 2, 3, 10]}, {}, "ID_FIELD"),
        ({"id": [1, 2, 3, 10], "w": [1, -1, 1, 1]}, {"weight_field": "w"}, "negative.*run_002"),
        ({"id": [1, 2, 3, 10], "w": [0, 0, 0, 0]}, {"weight_field": "w"}, "every weight"),
        ({"id": [1, 2, 3, 10]}, {"filter": "id > 99"}, "No member is left"),
        ({"id": [1, 2, 3, 10]}, {"filter": "__import__('os')"}, "not understood"),
        ({"id": [1, 2, 3, 10]}, {"weight_field": "id", "method": "jeffreys"}, "not defined"),
        (None, {"weight_field": "w"}, "Set MEMBERS"),
    ],
)
def test_unusable_designs_are_refused(runs, members, options, message):
    with pytest.raises(InputError, match=message):
        chance(runs, members, **options)


@pytest.mark.parametrize(
    ("condition", "size"),
    [
        ("season = WET", 2),
        ("\"season\" = 'wet' AND month >= 2", 1),
        ("month in (1, 6)", 2),
        ("season != wet or month < 2", 3),
        ("season not in ('wet', 'dry')", 1),
        ("season = 'hot and dry'", 1),
    ],
)
def test_filters(runs, condition, size):
    members = {
        "id": [1, 2, 3, 10],
        "season": ["wet", "dry", "hot and dry", "wet"],
        "month": [1, 6, 7, 2],
    }
    assert chance(runs, members, filter=condition).n_members == size


def test_an_unsampled_stratum_is_reported_and_widens_the_limits(runs):
    members, strata = (
        {"id": [1, 2, 3, 10], "r": ["WZ", "WZ", "WZ", "NA"]},
        {"r": ["WZ", "NA", "HM"], "weight": [0.6, 0.2, 0.2]},
    )
    wide, narrow = (
        chance(runs, members, stratum_field="r", strata=strata, empty_strata=e)
        for e in ("auto", "ignore")
    )
    assert wide.probability.values.item() == 0.25
    assert_allclose(
        [wide.lower, wide.upper], [0.8 * narrow.lower.values, 0.8 * narrow.upper.values + 0.2], 1e-6
    )
    assert "one member" in wide.warnings[0] and "HM" in wide.warnings[1]


def test_filtering_on_the_stratum_conditions_on_it(runs):
    members, strata = (
        {"id": [1, 2, 3, 10], "s": list("aabb")},
        {"s": ["a", "b"], "weight": [0.9, 0.1]},
    )
    found = chance(runs, members, stratum_field="s", strata=strata, filter="s = b")
    assert found.probability.values.item() == 0.5
    assert not any("no member" in warning for warning in found.warnings)


def test_maps_by_stratum(runs):
    found = chance(
        runs, {"id": [1, 2, 3, 10], "s": list("aabb")}, stratum_field="s", also="by_stratum"
    )
    assert found.by_stratum.values.ravel().tolist() == [0, 0.5]
    assert [band[:2] for band in found.by_stratum.bands] == ["a:", "b:"]
