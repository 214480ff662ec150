"""The default model: each volcano's fading record, shrunk towards its class by empirical Bayes."""

from functools import partial

import numpy as np

from ..feedback import Feedback
from ..stats import gamma_poisson, products
from ..stats.model_weights import model_weights
from ..threads import in_parallel
from .builtin import built_in
from .evidence import Evidence
from .options import FrequencyInput
from .posterior import LEVELS, Posterior
from .records import exposure
from .schemes import BY_TYPE, Scheme, is_own
from .sizes import fit_sizes, size_moments

DRIFT = 0.5  # the squared relative spread of a volcano's activity from one period to the next
FEWEST, FEWEST_ACTIVE = 10, 3  # volcanoes that a class needs for a fit of its own


def estimate(
    evidence: Evidence, schemes: list[Scheme], options: FrequencyInput, feedback: Feedback
) -> Posterior:
    records, fading = evidence.subjects.records, options.fading
    n, t = exposure(records, fading)
    world = exposure(evidence.world.records, fading)
    weights, weight_table = _weights(schemes, world, options, feedback)
    a, b = np.ones((2, *weights.shape))
    borrowed, class_table = np.zeros(weights.shape, bool), []
    for column, scheme in enumerate(schemes):
        stored = evidence.stored and fading == "100" and scheme.name == BY_TYPE
        for row in class_priors(scheme, *world, built_in().priors if stored else {}, feedback):
            mine = scheme.subjects == row["class"]
            a[mine, column], b[mine, column] = row["a"], row["b"]
            borrowed[mine, column] = row["status"] != "ok"
            class_table.append(row)
    means = (a + n[:, None]) / (b + t[:, None])
    spread = (1 + 1 / (a + n[:, None])) * (1 + DRIFT)
    rate = np.stack([weights, 1 / (spread - 1), means], 1)
    sizes = built_in().sizes if evidence.stored else fit_sizes(evidence.world.records)
    share, split = sizes.share(records), sizes.split(records)
    size, size_products = size_moments(share, split)

    def draw(volcano: int, random: "np.random.Generator", count: int) -> np.ndarray:
        weight, shape, mean = rate[volcano]
        scheme = random.choice(len(weight), count, p=weight)
        total = random.gamma(shape[scheme], (mean / shape)[scheme])[:, None]
        large = random.beta(share[volcano, 0], share[volcano, 1], (count, 1))
        return total * np.c_[1 - large, large * random.dirichlet(split[volcano], count)]

    used = [np.flatnonzero(row) for row in weights]
    small, either = records["after"][:, 0], records["after"].min(1)
    return Posterior(
        mean=(weights * means).sum(1)[:, None] * size,
        products=(weights * means**2 * spread).sum(1)[:, None, None] * size_products,
        percentiles=partial(_percentiles, rate, share, split),
        draw=draw,
        counts=np.c_[records["count"], records["small"], records["split"]],
        after=np.c_[small, small, np.tile(either, (4, 1)).T],
        single=np.c_[np.zeros(len(n)), records["split"]] == 1,
        classes=[
            "; ".join(dict.fromkeys(schemes[s].subjects[v] for s in mine))
            for v, mine in enumerate(used)
        ],
        notes=[
            "class too small, so a wider pool was used" * bool(row)
            for row in (borrowed & (weights > 0)).any(1)
        ],
        class_table=class_table,
        weights=[
            "; ".join(f"{schemes[s].name} {weights[v, s]:.3f}" for s in mine)
            for v, mine in enumerate(used)
        ],
        weight_table=weight_table,
    )


def class_priors(
    scheme: Scheme, n: np.ndarray, t: np.ndarray, known: dict, feedback: Feedback
) -> list[dict]:
    """A row of the class table for each class. `known` holds fits that need not be repeated."""
    rows, fits = [], {}
    for label in scheme.labels():
        feedback.check()
        members, pool = scheme.members(label), _pool(scheme, label, n)
        if (key := pool.tobytes()) not in fits:
            fits[key] = known.get(label) or gamma_poisson.fit(n[pool], t[pool])
        a, b = fits[key]
        rows.append({
            "scheme": scheme.name, "class": label, "volcanoes": int(members.sum()),
            "active": int((n[members] > 0).sum()), "mean": a / b, "sd": a**0.5 / b, "a": a, "b": b,
            "status": "ok" if (pool == members).all() else f"too small: fitted to {pool.sum()}",
        })  # fmt: skip
    return rows


def _pool(scheme: Scheme, label: str, n: np.ndarray, spare: tuple[int, int] = (0, 0)) -> np.ndarray:
    """The class, or the next wider pool that is large enough after losing `spare` volcanoes."""
    for pool in (scheme.members(label), scheme.parents.get(label)):
        if pool is not None and (
            pool.sum() - spare[0] >= FEWEST and (n[pool] > 0).sum() - spare[1] >= FEWEST_ACTIVE
        ):
            return pool
    return np.ones(len(n), bool)


def left_out_scores(scheme: Scheme, n: np.ndarray, t: np.ndarray, feedback: Feedback) -> np.ndarray:
    """Each volcano's log density with its class refitted without it; NaN if it has no class."""
    scores, fits = np.full(len(n), np.nan), {}
    for label in scheme.labels():
        for active in (0, 1):
            feedback.check()
            mine = scheme.members(label) & ((n > 0) == active)
            if mine.any():
                pool = _pool(scheme, label, n, (1, active))
                if (key := pool.tobytes()) not in fits:
                    fits[key] = gamma_poisson.fit_without_each(n[pool], t[pool])
                a, b = (values[mine[pool]] for values in fits[key])
                scores[mine] = gamma_poisson.log_density(n[mine], t[mine], a, b)
    return scores


def _weights(
    schemes: list[Scheme],
    world: tuple[np.ndarray, np.ndarray],
    options: FrequencyInput,
    feedback: Feedback,
) -> tuple[np.ndarray, list[dict]]:
    """By (volcano, scheme). The schemes that apply to a volcano compete where they all apply."""
    applies = np.stack([scheme.subjects != "" for scheme in schemes], 1)
    if options.own_classes_only:
        own = np.array([is_own(scheme) for scheme in schemes])
        applies[np.ix_(applies[:, own].any(1), ~own)] = False
    weights, table = applies.astype(float), []
    scores: dict[int, np.ndarray] = {}
    for rivals in np.unique(applies[applies.sum(1) > 1], axis=0):
        columns = np.flatnonzero(rivals).tolist()
        for column in set(columns) - set(scores):
            scores[column] = left_out_scores(schemes[column], *world, feedback)
        shared = np.stack([scores[column] for column in columns], 1)
        shared = shared[~np.isnan(shared).any(1)]
        found = np.full(len(columns), 1 / len(columns))
        if len(shared):
            found = model_weights(shared, options.combine, options.seed)
        weights[np.ix_((applies == rivals).all(1), columns)] = found
        names, totals = [schemes[column].name for column in columns], shared.sum(0)
        table += [
            {"schemes": " + ".join(names), "scheme": name, "weight": weight,
             "scored_on": len(shared), "elpd_diff": total - totals.max(), "method": options.combine}
            for name, weight, total in zip(names, found, totals, strict=True)
        ]  # fmt: skip
    return weights, table


def _percentiles(
    rate: np.ndarray, share: np.ndarray, split: np.ndarray, feedback: Feedback
) -> np.ndarray:
    """Many volcanoes have the same class, region and empty record, and are worked out once."""
    everything = np.c_[share, split, rate.reshape(len(rate), -1)]
    _, first, which = np.unique(everything, axis=0, return_index=True, return_inverse=True)

    def block(start: int) -> np.ndarray:
        feedback.check()
        rows = first[start : start + 128]
        return _block_percentiles(rate[rows], share[rows], split[rows])

    return np.concatenate(in_parallel(block, range(0, len(first), 128)))[which.ravel()]


def _block_percentiles(rate: np.ndarray, share: np.ndarray, split: np.ndarray) -> np.ndarray:
    from scipy.special import gammaincinv

    weights, shapes, means = rate.transpose(1, 0, 2)
    total = products.gamma_mixture(weights, shapes, means)
    large = total.times(products.beta(*share.T))
    factors = [total, total.times(products.beta(*share.T[::-1]))]
    factors += [large.times(products.beta(part, split.sum(1) - part)) for part in split.T]
    found = np.stack([factor.percentiles(LEVELS) for factor in factors], 1)
    volcano, scheme = np.nonzero(weights == 1)  # a single Gamma has a closed form
    shape, mean = shapes[volcano, scheme, None], means[volcano, scheme, None]
    found[volcano, 0] = gammaincinv(shape, LEVELS) * mean / shape
    return found
