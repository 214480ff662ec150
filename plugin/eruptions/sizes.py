"""The default model's eruption sizes: a Beta share of large ones, split by a Dirichlet."""

from typing import NamedTuple

import numpy as np


class SizePrior(NamedTuple):
    share_size: float  # how many eruptions the prior share of large ones is worth
    c0: float  # its log odds
    c1: float  # and how they grow with the logarithm of 1 + the number of old large eruptions
    split_size: float
    base: tuple[float, ...]  # the world's split of large eruptions among VEI 4 to 7

    def share(self, records: np.ndarray) -> np.ndarray:
        """Each volcano's Beta parameters, for large and for small eruptions."""
        mean = 1 / (1 + np.exp(-self.c0 - self.c1 * np.log1p(records["old"])))
        return self.share_size * np.c_[mean, 1 - mean] + np.c_[records["large"], records["small"]]

    def split(self, records: np.ndarray) -> np.ndarray:
        return self.split_size * np.array(self.base) + records["split"]


def fit_sizes(records: np.ndarray) -> SizePrior:
    from scipy.optimize import minimize
    from scipy.special import digamma, expit, gammaln

    def likelihood(prior: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """Dirichlet-multinomial, with its slope in the logarithm of each parameter."""
        size, seen = prior.sum(-1, keepdims=True), counts.sum(1, keepdims=True)
        value = (gammaln(prior + counts) - gammaln(prior)).sum()
        value += (gammaln(size) - gammaln(size + seen)).sum()
        slope = digamma(prior + counts) - digamma(prior) + digamma(size) - digamma(size + seen)
        return value, prior * slope

    sized = records[records["large"] + records["small"] > 0]
    counts, old = np.c_[sized["large"], sized["small"]], np.log1p(sized["old"])
    splits = records["split"][records["split"].any(1)]
    base = (splits.sum(0) + 0.5) / (splits.sum() + 2)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        mean = expit(x[1] + x[2] * old)
        share, slope = likelihood(np.exp(x[0]) * np.c_[mean, 1 - mean], counts)
        split, split_slope = likelihood(np.exp(x[3]) * base, splits)
        odds = slope[:, 0] * (1 - mean) - slope[:, 1] * mean
        return -share - split, -np.array([slope.sum(), odds.sum(), odds @ old, split_slope.sum()])

    x = minimize(
        loss, [1.5, -3, 0.5, 1], jac=True, method="L-BFGS-B",
        bounds=[(-2, 7), (-9, 3), (-3, 3), (-2, 7)], options={"ftol": 1e-14, "gtol": 1e-7},
    ).x.tolist()  # fmt: skip
    return SizePrior(float(np.exp(x[0])), x[1], x[2], float(np.exp(x[3])), tuple(base.tolist()))


def dirichlet_moments(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means, and the means of all products of two shares, for each row."""
    size = parameters.sum(1, keepdims=True)
    products = parameters[:, :, None] * (parameters[:, None, :] + np.eye(parameters.shape[1]))
    return parameters / size, products / (size * (size + 1))[:, :, None]


def size_moments(share: np.ndarray, split: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for the five bins."""
    (side, sides), (part, parts) = dirichlet_moments(share), dirichlet_moments(split)
    which = np.array([1, 0, 0, 0, 0])
    part = np.c_[np.ones(len(part)), part]
    products = part[:, :, None] * part[:, None, :]
    products[:, 1:, 1:] = parts
    return side[:, which] * part, sides[:, which[:, None], which] * products
