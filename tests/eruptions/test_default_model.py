import importlib.util
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from helpers import read_csv
from volcprob.plugin.eruptions import default
from volcprob.plugin.eruptions.records import exposure
from volcprob.plugin.eruptions.schemes import schemes_for
from volcprob.plugin.eruptions.sizes import fit_sizes
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.stats import gamma_poisson, products
from volcprob.plugin.stats.model_weights import model_weights

BINS = {"le3": "<=3", "4": "4", "5": "5", "6": "6", "7": "7"}
MERAPI, MERBABU, TAMBORA = 263250, 263240, 264040


def test_fitted_constants(world, shared):
    sizes = fit_sizes(world.evidence.world.records)
    found = sizes._asdict() | {f"base_{vei}": v for vei, v in enumerate(sizes.base, 4)}
    found |= {f"{k} {row['class']}": row[k] for row in world.posterior.class_table for k in "ab"}
    for row in read_csv(shared / "reference/frequency/own_default_constants.csv"):
        assert found[row["constant"]] == approx(float(row["value"]), rel=1e-3), row


def test_reference_tables_from_a_dozen_selected_volcanoes(gvp, rates, shared):
    expected = read_csv(shared / "reference/frequency/own_default_tables.csv")
    found = rates([row["volcano"] for row in expected], gvp["eruptions"], years=30).rows
    for row in expected:
        total = found[row["volcano"], "any"]
        assert (total["class"], total["to_year"]) == (row["cls"], 2019)
        for level in ("p05", "p50", "p95"):
            assert total[level] == approx(float(row[f"any_{level}"]), rel=1e-3, abs=0)
        for name, vei in (BINS | {"any": "any"}).items():
            assert found[row["volcano"], vei]["mean"] == approx(
                float(row[f"mean_{name}"]), rel=1e-3
            )
        shape, expected_count = float(row["shape_any"]), 30 * float(row["mean_any"])
        counts = stats.nbinom(shape, shape / (shape + expected_count))
        assert total["chance"] == approx(counts.sf(0), rel=1e-3)


def test_percentiles_and_correlations_agree_with_independent_draws(gvp, rates, shared):
    """Tambora's parameters come from the reference: it has one large eruption, of VEI 7."""
    table = read_csv(shared / "reference/frequency/own_default_tables.csv")
    row = next(row for row in table if row["name"] == "Tambora")
    shape, mean, a, b = (float(row[k]) for k in ("shape_any", "mean_any", "share_a", "share_b"))
    random, count = np.random.default_rng(0), 600_000
    prior = 2.668218 * np.array([0.7872629, 0.1747967, 0.03116531, 0.006775068])
    large, split = random.beta(a, b, (count, 1)), random.dirichlet(prior + np.eye(4)[3], count)
    draws = random.gamma(shape, mean / shape, (count, 1)) * np.c_[1 - large, large * split]
    found = rates([TAMBORA], gvp["eruptions"]).rows
    for vei, drawn, related in zip(BINS.values(), draws.T, np.corrcoef(draws.T), strict=True):
        ours = found[str(TAMBORA), vei]
        for name, level in (("p05", 0.05), ("p50", 0.5), ("p95", 0.95)):
            assert (drawn < max(ours[name], 1e-300)).mean() == approx(level, abs=0.002)
        assert ours["sd"] == approx(drawn.std(), rel=0.05)
        assert [ours[f"corr_{name}"] for name in BINS] == approx(related, abs=0.02)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.3), (0.5, 1.5), (1.8, 0.2)])
def test_a_gamma_times_a_beta_has_a_closed_form(a, b):
    shape, levels = np.array([[a + b]]), (0.05, 0.5, 0.95)
    total = products.gamma_mixture(np.ones((1, 1)), shape, shape)
    found = total.times(products.beta(np.array([a]), np.array([b]))).percentiles(levels)
    assert found[0] == approx(stats.gamma.ppf(levels, a), rel=0.015, abs=0)


@pytest.mark.parametrize("options", [{}, {"pool": "both"}, {"model": "hayes2022", "power_law": 1}])
def test_draws_follow_the_table(rates, options):
    numbers = [MERAPI, 275010]
    result = rates(numbers, also=["draws"], n_draws=40_000, **options)
    for number in map(str, numbers):
        for name in ("le3", "4"):
            drawn = result.draws[f"rate_{name}"][result.draws["number"] == number]
            row = result.rows[number, BINS[name]]
            assert drawn.mean() == approx(row["mean"], abs=4 * row["sd"] / 200)
            assert (drawn < row["p95"]).mean() == approx(0.95, abs=0.005)


def test_draws_depend_on_the_seed_but_not_the_selection(rates):
    def merapi(numbers, **options):
        return list(rates(numbers, also=["draws"], n_draws=5, **options).draws["rate_4"][-5:])

    assert merapi([MERAPI]) == merapi([MERBABU, MERAPI]) != merapi([MERAPI], seed=2)


def scipy_fit(n, t):
    def loss(x):
        return -stats.nbinom.logpmf(n, np.exp(x[0]), 1 / (1 + t / np.exp(x[1]))).sum()

    return np.exp(optimize.minimize(loss, [0, 2], method="Nelder-Mead", tol=1e-8).x)


def test_leaving_one_out_is_an_exact_refit():
    random = np.random.default_rng(3)
    t = random.choice([50.0, 120, 250], 25)
    n = random.poisson(random.gamma(0.4, 0.1, 25) * t)
    found = np.transpose(gamma_poisson.fit_without_each(n, t))
    for row in (n.argmax(), n.argmin(), 7):
        assert found[row] == approx(scipy_fit(np.delete(n, row), np.delete(t, row)), rel=1e-5)


def test_a_class_of_identical_volcanoes_has_their_rate():
    a, b = gamma_poisson.fit(np.full(12, 4.0), np.full(12, 80.0))
    assert a / b == approx(0.05) and a > 100


@pytest.fixture(scope="module")
def three_schemes(gvp, studied):
    found = studied(gvp["volcanoes"], gvp["eruptions"], class_table=gvp["whelley"], pool="both")
    n, t = exposure(found.evidence.world.records, "100")
    schemes = schemes_for(found.volcanoes, found.evidence, found.options)
    scores = np.stack([default.left_out_scores(s, n, t, Feedback()) for s in schemes], 1)
    return found, scores[~np.isnan(scores).any(1)]


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        ("stacking", "stacking", 2e-3),
        ("pseudo-bma", "pseudo-BMA", 1e-6),
        ("pseudo-bma-bootstrap", "BB-pseudo-BMA", 0.03),
    ],
)
def test_weights_agree_with_arviz(three_schemes, ours, theirs, tolerance):
    arviz_stats, xarray = pytest.importorskip("arviz_stats"), pytest.importorskip("xarray")
    scores = three_schemes[1]
    models = {
        str(index): arviz_stats.utils.ELPDData(
            "loo", column.sum(), 1, 1, 1000, len(column), "log", False, 0.7,
            xarray.DataArray(column), xarray.DataArray(0 * column),
        )
        for index, column in enumerate(scores.T)
    }  # fmt: skip
    expected = arviz_stats.compare(models, theirs, round_to="none")["weight"].sort_index()
    assert model_weights(scores, ours, 1) == approx(expected.to_numpy(), abs=tolerance)


def test_a_regional_scheme_is_scored_and_used_only_where_it_applies(three_schemes, gvp):
    found, scores = three_schemes
    covered = set(gvp["whelley"].text("Volcano Number")) & set(found.volcanoes.numbers)
    rows = [row for row in found.posterior.weight_table if "Whelley" in row["schemes"]]
    assert {row["scored_on"] for row in rows} == {len(covered)} == {len(scores)}
    assert [row["weight"] for row in rows] == approx(model_weights(scores, "stacking", 1))
    pairs = zip(found.volcanoes.numbers, found.posterior.weights, strict=True)
    assert {number for number, text in pairs if "Whelley" in text} == covered


def test_schemes_mix_by_their_weights(gvp, rates):
    def run(**options):
        return rates([MERBABU], gvp["eruptions"], also=["weights"], **options)

    both = run(class_table=gvp["whelley"])
    alone = run(), run(class_table=gvp["whelley"], own_classes_only=True)
    means = [result.rows[str(MERBABU), "4"]["mean"] for result in alone]
    assert 0 < both.weights["weight"][0] < 1 and means[0] != approx(means[1], rel=0.01)
    assert both.rows[str(MERBABU), "4"]["mean"] == approx(both.weights["weight"] @ means)


def test_a_pyvolcans_list_is_one_class(gvp, rates, world):
    active = world.evidence.world.records["count"] > 20
    analogues = [*np.array(world.evidence.world.numbers)[active][:12], str(MERBABU)]
    listed = {"name": analogues, "smithsonian_id": analogues, "total_analogy": [0.9] * 13}
    options = {"class_table": listed, "own_classes_only": True, "fading": "none"}
    found = rates([MERBABU, MERAPI], gvp["eruptions"], **options).rows
    chosen = np.isin(world.evidence.world.numbers, analogues)
    a, b = scipy_fit(*exposure(world.evidence.world.records[chosen], "none"))
    assert found[str(MERBABU), "any"]["mean"] == approx((a + 1) / (b + 2019 - 1770), rel=1e-5)
    assert found[str(MERAPI), "any"]["class"] == "Large cone"


def test_backtest(data, shared):
    script = Path(__file__).parents[2] / "benchmarks/backtest.py"
    spec = importlib.util.spec_from_file_location("backtest", script)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    files = (data / "gvp" / name for name in ("Volcano_list.csv", "GVPDB2019.csv"))
    found = list(module.backtest(*files, None, [(1969, 2019)], alternatives=False))
    assert found[0]["score"] >= -0.815 and found[1]["score"] >= -0.109
    table = read_csv(shared / "reference/frequency/own_backtest.csv")
    expected = {(row["model"], row["target"]): row for row in table if row["cut"] == "1969"}
    keys = [(m, t) for m in ("default", "published as coded") for t in ("any", "VEI>=4")]
    for ours, key in zip(found, keys, strict=True):
        theirs = [expected[key][k] for k in ("log_score", "cover_updated", "expected", "observed")]
        ours = [ours[k] for k in ("score", "cover", "expected", "seen")]
        assert ours == approx(np.array(theirs, float), rel=1e-3)
