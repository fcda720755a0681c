"""Seeded confidence intervals, and paired tests between two systems' scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLE_COUNT = 2000


class Difference(NamedTuple):
    """The paired difference between two systems' scores on the same documents."""

    mean: float
    t_test_p: float
    bootstrap_p: float
    wins: int
    ties: int
    losses: int


def resample_means(scores: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """Return [RESAMPLE_COUNT, ...] bootstrap means of `scores` [rows, ...], seeded by `seed`.

    All columns use the same resamples, so they stay paired.
    """
    rng, row_count = np.random.default_rng(seed), len(scores)
    flat = scores.reshape(row_count, -1)
    resamples = (rng.integers(row_count, size=row_count) for _ in range(RESAMPLE_COUNT))
    sums = np.array([np.bincount(rows, minlength=row_count) @ flat for rows in resamples])
    return sums.reshape(RESAMPLE_COUNT, *scores.shape[1:]) / row_count


def compute_confidence_interval(resampled: NDArray[np.float64]) -> tuple[float, float]:
    """Return the 95% percentile interval of the bootstrap means `resampled`."""
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return low, high


def compute_significance(
    differences: NDArray[np.float64], resampled: NDArray[np.float64]
) -> Difference:
    """Run two-tailed tests on per-document `differences` and their bootstrap means `resampled`."""
    from scipy.special import stdtr

    row_count, mean = len(differences), float(differences.mean())
    wins, losses = int((differences > 1e-9).sum()), int((differences < -1e-9).sum())
    t_test_p = bootstrap_p = 1.0
    if row_count > 1 and wins + losses:
        standard_error = float(differences.std(ddof=1)) / row_count**0.5
        t_test_p = (
            float(2 * stdtr(row_count - 1, -abs(mean) / standard_error)) if standard_error else 0.0
        )
        # Centered on zero, the resampled means estimate the null distribution.
        extreme_count = int((np.abs(resampled - mean) >= abs(mean) - 1e-9).sum())
        bootstrap_p = (extreme_count + 1) / (len(resampled) + 1)
    return Difference(mean, t_test_p, bootstrap_p, wins, row_count - wins - losses, losses)
