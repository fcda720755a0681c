"""Aggregate a study's votes, as in the concept paper's Table 4."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from gistmill.evaluation.study import CRITERIA, Study
from gistmill.metrics.significance import compute_significance, resample_means


class SystemScore(NamedTuple):
    score: float
    """The mean over raters of the number of documents on which this system is selected."""
    p: float | None
    """The p-value of a paired t-test against the first leader, for which it is None."""


class Tally(NamedTuple):
    raters: int
    votes: int
    documents: int
    """The number of documents with a vote, which is the maximum score."""
    standings: dict[str, dict[str, SystemScore]]
    """By criterion and system."""
    leaders: dict[str, list[str]]
    """By criterion, the systems with the highest score. There are several in a tie."""

    def as_dict(self) -> dict[str, object]:
        """Return the tally as `gistmill review --json` prints it."""
        standings = {
            criterion: {name: score._asdict() for name, score in scores.items()}
            for criterion, scores in self.standings.items()
        }
        return self._asdict() | {"standings": standings}


def count_votes(study: Study) -> Tally:
    """Tally the votes of `study`. Documents have equal weight, whatever their number of votes."""
    votes, systems = study.read_votes(), list(study.items[0].summaries)
    items = np.array([vote.item_index for vote in votes])
    standings: dict[str, dict[str, SystemScore]] = {}
    leaders: dict[str, list[str]] = {}
    for criterion in CRITERIA if votes else ():
        selected = np.array([[name in vote.best[criterion] for name in systems] for vote in votes])
        fractions = np.array([selected[items == item].mean(0) for item in np.unique(items)])
        scores = fractions.sum(0)
        is_leader = np.isclose(scores, scores.max(), rtol=1e-9)
        leaders[criterion], best = list(compress(systems, is_leader)), int(is_leader.argmax())
        differences = fractions[:, [best]] - fractions
        resampled = resample_means(differences, 0)
        tests = list(map(compute_significance, differences.T, resampled.T, strict=True))
        standings[criterion] = {
            name: SystemScore(float(scores[i]), None if i == best else tests[i].t_test_p)
            for i, name in enumerate(systems)
        }
    rater_count = len({vote.rater for vote in votes})
    return Tally(rater_count, len(votes), len(set(items)), standings, leaders)
