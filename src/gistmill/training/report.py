"""The description of a run's data, and the evaluation of its finished model."""

import numpy as np

from gistmill.config.settings import Settings
from gistmill.corpus.pairs import Pair
from gistmill.inference.model import Model
from gistmill.knowledge.concepts import ORIGINS
from gistmill.metrics.lead import choose_lead
from gistmill.storage.model_config import ModelConfig
from gistmill.text.vocabulary import UNK
from gistmill.training.dataset import Dataset
from gistmill.training.objectives.rouge_validator import compute_mean_f1

_LSTM_EVALUATION_WORDS, _TRANSFORMER_EVALUATION_WORDS = 40_000, 2_000
_SMALL_DATASET_PAIRS = 1000
_EXAMPLE_COUNT = 3


def describe_data(dataset: Dataset, config: ModelConfig) -> list[str]:
    """Return lines about `dataset` and `config` that contain none of the pairs' text."""
    train, corpus, settings = dataset.train, dataset.train.corpus, config.settings
    lines = [f"{len(train):,} training pairs and {len(dataset.valid):,} validation pairs."]
    for name, side, limit in (
        ("Documents", corpus.documents, settings.source_words),
        ("Summaries", corpus.summaries, settings.summary_words),
    ):
        lengths = side.lengths[train.rows]
        median = f"over {limit}" if int(np.median(lengths)) > limit else int(np.median(lengths))
        lines.append(
            f"{name}: a median of {median} tokens; "
            f"{np.mean(lengths > limit):.0%} are cut to {limit}."
        )
    if corpus.selected_count:
        lines.append(
            f"{corpus.selected_count:,} long documents are reduced to their best sentences."
        )
    coverage = 1 - dataset.word_counts[dataset.ids[:-1] == UNK].sum() / dataset.word_counts.sum()
    lines.append(
        f"Vocabulary: {len(dataset.vocabulary):,} words, which cover {coverage:.1%} of the text."
    )
    if (table := config.concepts) is not None:
        counts = np.bincount(table.origins[table.weights > 0], minlength=len(ORIGINS)).tolist()
        origins = ", ".join(f"{name} {n:,}" for name, n in zip(ORIGINS, counts, strict=True) if n)
        word_count = np.count_nonzero(table.weights[:, 0])
        lines.append(
            f"Concepts: {word_count:,} words have some. Links by origin: {origins or 'none'}."
        )
    if (topics := config.topics) is not None:
        lines.append(f"Topics: {topics.size:,}, over {len(topics.words):,} words.")
    if (source := config.pretrained) is not None:
        lines.append(
            f"Built on {source.name}{f' at revision {source.revision}' * bool(source.revision)}."
        )
    return lines + [f"Adapted to {name}." for name in config.adapted_to]


def list_warnings(dataset: Dataset, settings: Settings, is_from_scratch: bool) -> list[str]:
    """Return warnings about pairs that `dataset` leaves out, and about `settings`."""
    train, has_own_valid = dataset.train, dataset.valid.corpus is not dataset.train.corpus
    lines = [
        f"Skipped {len(skipped):,} with a blank document or summary. "
        f"The first: {'; '.join(skipped[:5])}"
        for skipped in (train.corpus.skipped, dataset.valid.corpus.skipped * has_own_valid)
        if skipped
    ]
    if has_own_valid and (count := len(train.corpus) - len(train)):
        lines.append(f"Left out {count:,} training pairs whose document is a validation one")
    if is_from_scratch and len(train) < _SMALL_DATASET_PAIRS:
        lines.append("With so few pairs, fine-tuning a model (--from) usually does best")
    if not is_from_scratch and settings.guard in ("words", "clauses"):
        lines.append(
            f"guard={settings.guard} keeps each summary to its document's own wording. "
            "To allow rephrasing, at the risk of false claims, use --set guard=splices"
        )
    return lines


def shorten_text(text: str, width: int) -> str:
    """Return the first `width` characters of `text` as one line, without control characters."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line[:width] + " ..." * (len(line) > width)


def _format_example(pair: Pair, summary: str) -> list[str]:
    lines = []
    for label, text, width in (
        ("Document", pair.document[:300], 200),
        ("Reference", pair.summary, 600),
        ("Summary", summary, 600),
    ):
        lines.append(f"{label + ':':10} {shorten_text(text, width)}")
    return [*lines, ""]


def evaluate_model(model: Model, dataset: Dataset) -> tuple[list[str], list[str]]:
    """Return a Markdown table of `model` and Lead on validation pairs, and some examples."""
    word_count = (
        _TRANSFORMER_EVALUATION_WORDS if model.config.transformer else _LSTM_EVALUATION_WORDS
    )
    pairs = dataset.valid.take_texts(model.settings, word_count)
    documents, references = [pair.document for pair in pairs], [pair.summary for pair in pairs]
    summaries = [summary.text for summary in model.summarize_many(documents)]
    lead = choose_lead(None, documents, references)
    table = [
        f"F1 on {len(pairs):,} validation pairs, as `gistmill score` gives it.",
        "",
        "|                     | ROUGE-1 | ROUGE-2 | ROUGE-L |",
        "|---------------------|--------:|--------:|--------:|",
    ]
    for name, texts in {
        "This model": summaries,
        lead.name: list(map(lead.summarize, documents)),
    }.items():
        cells = (f"{f1:7.2f}" for f1 in compute_mean_f1(texts, references).values())
        table.append(f"| {name:19} | {' | '.join(cells)} |")
    if model.adapted_to:
        table += ["", f"This model was adapted to {' and '.join(model.adapted_to)}."]
    examples = map(_format_example, pairs[:_EXAMPLE_COUNT], summaries, strict=False)
    return table, [line for example in examples for line in example]
