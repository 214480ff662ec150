import numpy as np
import pytest
from pytest import approx

from volcprob.plugin.eruptions.rate_table import RateTable
from volcprob.plugin.eruptions.scenarios import scenario_draws, scenario_rates
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.formats.tables.table import Table
from volcprob.plugin.stats.annual import BELOW, RESOLVED, UNRESOLVED, Mixture, load_at


def outcomes(k, n):
    k = np.array(k, float).reshape(len(n), -1)
    n = np.array(n, float)[:, None]
    return k / n, k / n**2, np.broadcast_to(1 / n, k.shape)


@pytest.mark.parametrize("name", ["annual_rate_known_rates", "annual_rate_known_rates_all_zero"])
def test_known_rates(reference, name):
    given, expected = reference[name]["input"], reference[name]["expected"]
    mixture = Mixture(np.array(given["rate"]), np.zeros((4, 4)), False, 0.05)
    found = mixture.limits(*outcomes(given["k"], given["n"]))[:, 0]
    assert found == approx([expected[k] for k in ("rate", "lower", "upper")], rel=1e-8)


def test_uncertain_rates(reference):
    from scipy import linalg, stats

    case = reference["annual_rate_uncertain_rates"]
    given, means, blocks = case["input"], [], []
    for a, b, g in zip(
        given["gamma_shape"], given["gamma_rate_years"], given["dirichlet"], strict=True
    ):
        rate, share = stats.gamma(a, scale=1 / b), stats.beta(*g)
        mean = np.array([share.mean(), 1 - share.mean()])
        products = share.var() * np.array([[1, -1], [-1, 1]]) + np.outer(mean, mean)
        means.append(rate.mean() * mean)
        blocks.append(rate.moment(2) * products - np.outer(means[-1], means[-1]))
    mixture = Mixture(np.concatenate(means), linalg.block_diag(*blocks), False, 0.05)
    p, squares, step = outcomes(given["k"], np.ravel(given["n"]))
    found = [*mixture.moments(p, squares), *mixture.limits(p, squares, step)[1:]]
    expected = [case["expected"][k] for k in ("mean", "variance", "lower", "upper")]
    assert np.ravel(found) == approx(expected, rel=1e-8, abs=0)


@pytest.fixture(scope="module")
def three_volcanoes(rates):
    """Krakatau, Merapi and quiet Merbabu, with a scenario for each of VEI 4 to 7."""
    numbers = [262000, 263250, 263240]
    result = rates(numbers, also=["draws"], n_draws=20_000)
    lookup = RateTable(result.output, Feedback())
    found = scenario_rates(
        Table({"volcano": np.repeat(numbers, 4), "vei": [4, 5, 6, 7] * 3}), lookup
    )
    return found, scenario_draws(found, lookup, result.draws)


COUNTS = np.array([
    [20, 60, 90, 99] * 3,
    [1, 10, 50, 90] + [0] * 8,
    [0] * 4 + [80, 95, 100, 100, 40, 70, 90, 100],
    [0, 0, 0, 30] * 3,
    [0] * 11 + [50],
    [0] * 12,
]).T  # fmt: skip


@pytest.mark.parametrize("shared", [False, True])
def test_limits_against_monte_carlo(three_volcanoes, shared):
    found, draws = three_volcanoes
    mixture, random = Mixture(found.rates, found.covariance, shared, 0.05), np.random.default_rng(5)
    p, squares, step = outcomes(COUNTS, [100] * 12)
    rate, lower, upper = mixture.limits(p, squares, step)

    def sampled(counts, level):
        k = np.minimum(counts, 100)[:, None]
        chance = np.sort(random.beta(k.clip(1), 101 - k, draws.shape) * (k > 0))
        return np.quantile(
            (draws * (chance if shared else random.permuted(chance, axis=1))).sum(0), level
        )

    extra = np.ones(12) if shared else np.arange(12) == found.rates.argmax()
    low = np.array([sampled(k, 0.025) for k in COUNTS.T])
    high = np.array([sampled(k + extra, 0.975) for k in COUNTS.T])
    assert (lower <= 1.06 * low).all() and (upper > rate).all()
    assert (upper > 0.95 * high).all()
    # Where only VEI 7 reaches, or nothing does, the limit is known to err further on the safe side.
    assert (upper[:3] < 1.15 * high[:3]).all() and (upper[3:] < 1.5 * high[3:]).all()
    own = mixture.sampled_limits(draws, p[:, :2], step[:, :2], 1, lambda: None)
    assert own == approx(np.array([low[:2], high[:2]]), rel=0.1)


def test_a_volcanos_classes_share_one_rate(three_volcanoes):
    found, draws = three_volcanoes
    assert found.covariance[:2, :2].sum() == approx(draws[:2].sum(0).var(), rel=0.08)
    assert found.covariance[:2, :2].sum() > 1.1 * found.covariance[:2, :2].trace()
    assert not found.covariance[:4, 4:].any()


def test_shared_winds_keep_their_coverage():
    """Twenty scenarios with the very same winds, so one count stands for all."""
    k = np.random.default_rng(0).binomial(50, 0.1, 2000)
    covered = {}
    for shared in (True, False):
        mixture = Mixture(np.full(20, 1e-3), np.zeros((20, 20)), shared, 0.05)
        _, lower, upper = mixture.limits(*outcomes([k] * 20, [50] * 20))
        covered[shared] = ((lower <= 2e-3) & (upper >= 2e-3)).mean()
    assert covered[True] >= 0.95 and covered[False] < 0.6


def test_the_upper_limit_of_a_very_skewed_rate_stays_above_it():
    mixture = Mixture(np.array([1e-6]), np.array([[1e-8]]), True, 0.05)
    rate, _, upper = mixture.limits(*outcomes([50], [100]))[:, 0]
    assert upper > 10 * rate


def test_loads_are_interpolated_but_never_extrapolated():
    loads = 10.0 ** np.arange(4)
    curves = np.array([0.01 * loads**-1.5, [0.01, 0.005, 0, 0], [1, 1, 1, 1], [np.nan] * 4]).T
    load, status = load_at(loads, curves, np.array([10, 1e4]))
    assert load[1, 0] == approx(100 ** (1 / 1.5)) and np.isnan(load).sum() == 7
    assert status[:, :3].tolist() == [
        [BELOW, BELOW, UNRESOLVED],
        [RESOLVED, UNRESOLVED, UNRESOLVED],
    ]
    assert np.isnan(status[:, 3]).all()
