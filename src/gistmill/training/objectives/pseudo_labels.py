"""Label a target domain's documents with the bundled student, for an LSTM to adapt on.

An LSTM has usually converged on its pairs, so reweighting them only overfits it further. The
student's summaries are new examples, in the target domain's own vocabulary.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gistmill.config.presets import choose_preset_name
from gistmill.corpus.pairs import Pair
from gistmill.inference.model import Model, load
from gistmill.training.objectives.rouge_validator import compute_mean_f1
from gistmill.training.starting_model import is_english

COMPARED_PAIRS = 50
_MIN_SCORE_RATIO = 0.8
"""Below 1, since the starting model was trained in the domain of the compared pairs."""


class PseudoLabels(NamedTuple):
    pairs: list[Pair]
    description: str
    """A line for the log and the model card."""


def _score_model(model: Model, pairs: Sequence[Pair]) -> float:
    summaries = model.summarize_many([pair.document for pair in pairs], format="text")
    references = [pair.summary for pair in pairs]
    return compute_mean_f1([summary.text for summary in summaries], references)["rouge1"]


def create_pseudo_labels(
    parent: Model, documents: Sequence[str], compared_pairs: Sequence[Pair]
) -> PseudoLabels:
    """Label `documents`, if the student writes `compared_pairs` about as well as `parent` does."""
    if not is_english(Pair(document, "", "") for document in documents):
        return PseudoLabels([], "No target document is labelled, since they are not English.")
    name = choose_preset_name(max(parent.config.lengths.summary_lengths))
    student = load(name)
    score, parent_score = (_score_model(model, compared_pairs) for model in (student, parent))
    comparison = (
        f"On the {len(compared_pairs):,} nearest validation pairs, the bundled `{name}` scores "
        f"{score:.1f} ROUGE-1, and the starting model {parent_score:.1f}."
    )
    if score <= _MIN_SCORE_RATIO * parent_score:
        return PseudoLabels([], f"No target document is labelled. {comparison}")
    summaries = student.summarize_many(documents, format="text")
    pairs = [
        Pair(document, summary.text, f"target document {number}")
        for number, (document, summary) in enumerate(zip(documents, summaries, strict=True), 1)
        if summary.text
    ]
    return PseudoLabels(
        pairs, f"{len(pairs):,} target documents are model-labelled by `{name}`. {comparison}"
    )
