import numpy as np
import pytest
from scipy import ndimage, stats

import volcprob
from volcprob.plugin.jobs import load_tool
from volcprob.plugin.stats import sections
from volcprob.plugin.stats.sections import Logs, Model

LAYERS = {
    "distance": [0, 0, 10, 10, 10],
    "top": [0, 2, 0, 1, 3],
    "bottom": [2, 5, 1, 3, 4],
    "class": ["ash", "clay", "Ash.", "sand", "clay"],
}
SMALL = {"cell_width": 1, "cell_height": 1}
GIVEN = {"correlation": "single-exponential", "theta_h": 8, "theta_v": 2, **SMALL}


def section(layers=LAYERS, also=(), **settings):
    wanted = dict.fromkeys(("probability", "likeliest", "entropy", "status", *also))
    return load_tool("boreholes").execute(
        {"input": layers, **settings}, wanted, volcprob.Feedback()
    )


def by_hand(known, row, col, shares):
    """From (row, column, class) triples, under GIVEN."""
    rows, cols, classes = np.array(known).T
    rho = np.exp(-2 * abs(cols - col) / 8 - 2 * abs(rows - row) / 2)
    return 0.99 * np.bincount(classes, rho, 3) / rho.sum() + 0.01 * shares


KNOWN = [(r, 0, c) for r, c in enumerate([0, 0, 1, 1, 1])]
KNOWN += [(r, 10, c) for r, c in enumerate([0, 2, 2, 1])]
SHARES = np.array([3, 4, 2]) / 9


@pytest.mark.parametrize("name", sections.LOG_CORRELATION)
def test_the_reference_case(reference, name):
    logs = Logs(np.array([0.0, 10]), np.array([1, 2.5, 3]), np.array([[0, -1, 1], [0, -1, 2]]))
    found = sections.class_chances(logs, Model(name, 11.1, 4.1), np.array([4.0]))[0]
    expected = reference["borehole_direct"]["expected"][name.replace("-", "_")]
    assert found[1, 0] == pytest.approx(expected, rel=1e-8)


def test_the_maps():
    found = section(**GIVEN)
    chance = found.probability.values
    assert found.probability.bands == ["ash", "clay", "sand"]
    for row, col in ((2, 6), (4, 10)):
        expected = by_hand(KNOWN, row, col, SHARES)
        assert chance[:, row, col] == pytest.approx(expected)
        assert found.entropy.values[0, row, col] == pytest.approx(stats.entropy(expected))
        assert found.likeliest.values[0, row, col] == expected.argmax() + 1
    assert chance[:, 1, 10].tolist() == [0, 0, 1] and found.entropy.values[0, 1, 10] == 0
    assert found.status.values[0, :, 10].tolist() == [0, 0, 0, 0, 1]


def test_cells_out_of_reach_are_flagged_and_do_not_underflow():
    found = section(
        also=["share"], correlation="squared-exponential", theta_h=0.01, theta_v=0.01, **SMALL
    )
    assert found.status.values[0, 2, 3] == 2 and found.likeliest.values[0, 2, 3] == 2
    assert found.probability.values.sum(0) == pytest.approx(1)
    assert found.share.values[1, 2, 3] > 0.9


def test_likelihoods_by_hand():
    logs = Logs(np.array([0.0, 10]), np.arange(5.0), np.array([[0, 0, 1, 1, 1], [0, 2, 2, 1, -1]]))
    scales = np.array([8]), np.array([2])
    (found,) = sections.log_likelihoods(logs, ["single-exponential"], *scales, float).values()
    expected = [
        sum(np.log(by_hand([k for k in KNOWN if seen(k, c)], *c[:2], SHARES)[c[2]]) for c in KNOWN)
        for seen in (lambda k, c: k != c, lambda k, c: k[1] != c[1])
    ]
    assert found == pytest.approx(expected)


def test_realisations_follow_a_plain_sequential_sampler():
    rng, counts = np.random.default_rng(0), np.zeros((3, 5, 11))
    cells = [(r, c) for r in range(5) for c in range(11) if (r, c) not in [k[:2] for k in KNOWN]]
    for _ in range(150):
        known = list(KNOWN)
        for row, col in sorted(cells, key=lambda cell: min(cell[1], 10 - cell[1]) + rng.random()):
            known.append((row, col, rng.choice(3, p=by_hand(known, row, col, SHARES))))
        counts[tuple(np.array(known).T[[2, 0, 1]])] += 1
    wanted = ("realisations", "share", "share_lower", "share_upper")
    found = section(also=wanted, draws=2000, **GIVEN)
    assert abs(found.share.values - counts / 150).max() < 0.15
    assert abs(found.share.values - counts / 150).mean() < 0.035
    assert (found.realisations.values[:, :4, 10] == [1, 3, 3, 2]).all()
    limits = stats.binomtest(round(2000 * found.share.values[0, 2, 5]), 2000).proportion_ci()
    assert [found[name].values[0, 2, 5] for name in wanted[2:]] == pytest.approx(list(limits))


def test_fitting_by_cells_alone_would_be_falsely_certain():
    x, depth, holes = np.arange(101.0), np.arange(50.0), np.arange(0, 101, 20)
    scales = np.geomspace(5, 200, 12), np.geomspace(1, 50, 10)
    wrong, log_score = np.zeros((2, 2)), np.zeros(2)
    for seed in range(4):
        noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(50, 101)), (4, 10))
        truth = np.digitize(noise, np.quantile(noise, [1 / 3, 2 / 3]))
        logs = Logs(x[holes], depth, truth[:, holes].T)
        scores = sections.log_likelihoods(logs, list(sections.LOG_CORRELATION), *scales, float)
        for i, model in enumerate([sections.best_model(scores), max(scores, key=scores.get)]):
            chance = sections.class_chances(logs, model, x)[0]
            sure = chance.max(2) > 0.95
            wrong[i] += (chance.argmax(2) != truth)[sure].sum(), sure.sum()
            log_score[i] -= np.log(np.take_along_axis(chance, truth[..., None], 2)).mean()
    assert wrong[0, 0] / wrong[0, 1] < 0.05 < 0.1 < wrong[1, 0] / wrong[1, 1]
    assert log_score[0] < log_score[1]


def test_a_thin_tephra_is_kept_by_default_and_names_stay_text():
    layers = {
        "Distance (m)": [0, 0, 0, 9],
        "From": [0, 4, 4.05, 0],
        "To": [4, 4.05, 10, 10],
        "Unit": ["peat", "<b>$K_", "peat", "peat"],
    }
    found = volcprob.boreholes(layers, theta_h=9, theta_v=1)
    assert (found.likeliest.values[0, :, 0] == 1).sum() >= 1 and "<b>" not in found.report


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"distance": [0] * 5}, {}, "1 boreholes"),
        ({"top": [0, 1, 0, 1, 3]}, {}, "row 2 overlaps"),
        ({"top": [9] * 5}, {}, "not elevations"),
        ({}, {"cell_width": 50}, "one column"),
        ({}, {"cell_height": 1e-4}, "the limit"),
        ({}, {"cell_height": 6}, "Lower CELL_HEIGHT"),
    ],
)
def test_refusals(change, settings, message):
    with pytest.raises(volcprob.InputError, match=message):
        section(LAYERS | change, **settings)
