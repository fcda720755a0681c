import numpy as np
import pytest
from scipy import stats

from gistmill.metrics.significance import (
    compute_confidence_interval,
    compute_significance,
    resample_means,
)


@pytest.fixture(params=[0.0, 0.1, 0.3])
def scores(request):
    rng = np.random.default_rng(3)
    first = rng.normal(0, 5, 300)
    return np.stack([first, first + rng.normal(request.param, 1, 300)], 1)


def compare_columns(scores):
    resampled = resample_means(scores, seed=0)
    return compute_significance(scores[:, 0] - scores[:, 1], resampled[:, 0] - resampled[:, 1])


def test_t_test_matches_scipy(scores):
    assert compare_columns(scores).t_test_p == pytest.approx(stats.ttest_rel(*scores.T).pvalue)


def test_bootstrap_approximates_the_t_test(scores):
    result = compare_columns(scores)
    assert result.bootstrap_p == pytest.approx(result.t_test_p, abs=0.03)


def test_interval_approximates_the_t_interval(scores):
    expected = stats.t.interval(0.95, 299, scores[:, 0].mean(), stats.sem(scores[:, 0]))
    interval = compute_confidence_interval(resample_means(scores, seed=0)[:, 0])
    assert interval == pytest.approx(expected, abs=0.05)
