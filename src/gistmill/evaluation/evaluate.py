"""`gistmill.evaluate`: score systems and a Lead baseline, and test their differences."""

import os
from collections.abc import Mapping
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gistmill.corpus.files import get_display_name
from gistmill.corpus.pairs import Example, Pairs, read_examples
from gistmill.corpus.reader import Input
from gistmill.errors import GistmillError, check_seed
from gistmill.evaluation.results import Comparison, Evaluation, SystemResult, TopicDivergence
from gistmill.evaluation.systems import (
    ProgressTracker,
    SystemOutput,
    Systems,
    load_systems,
    run_model,
)
from gistmill.evaluation.topic_divergence import compute_divergence_box, infer_thetas
from gistmill.faithfulness.entailment import Checker, EntailmentScorer, get_entailment_scorer
from gistmill.faithfulness.senders import parse_with_senders
from gistmill.faithfulness.support import check_summaries, compute_supported_share
from gistmill.inference.model import Model
from gistmill.metrics.lead import choose_lead
from gistmill.metrics.protocols import choose_protocol
from gistmill.metrics.rouge import ROUGE_METRICS, Score, compute_rouge
from gistmill.metrics.significance import (
    compute_confidence_interval,
    compute_significance,
    resample_means,
)
from gistmill.metrics.text_statistics import DocumentIndex, StatisticsAccumulator, TextStatistics


def evaluate(
    systems: Systems,
    pairs: Pairs,
    protocol: str | None = None,
    *,
    stem: bool = True,
    stop_words: bool = True,
    best: bool = False,
    seed: int = 0,
    check: bool = False,
    checker: Checker = None,
    track: ProgressTracker = lambda summaries, name, total: summaries,
    **generation_options: Any,
) -> Evaluation:
    """Compare one or more `systems` and a Lead baseline on the test set `pairs`.

    `protocol`, `stem`, `stop_words` and `best` are as in `rouge`. `seed` seeds the bootstrap, and
    `track` displays progress. `check`, or a `checker`, adds each system's share of supported
    sentences, as `gistmill.check` scores them. Other options go to `Model.summarize_many`. Raise
    `GistmillError` if `pairs` is empty or a system's summaries do not align with it.
    """
    options = choose_protocol(protocol, stem, stop_words, best=best)
    check_seed(seed)
    examples = list(read_examples(pairs))
    if not examples:
        raise GistmillError("There are no pairs to evaluate on.")
    documents = [example.document for example in examples]
    references = [example.summaries for example in examples]
    examples = list(map(_drop_blank_references, examples))
    loaded = load_systems(systems, examples)
    scorer = get_entailment_scorer(checker) if check or checker else None
    outputs = {
        name: run_model(name, system, documents, generation_options, track)
        if isinstance(system, Model)
        else SystemOutput(system)
        for name, system in loaded.items()
    }
    first_references = [example.summaries[0] for example in examples if example.summaries[0]]
    lead = choose_lead(options.name, documents, first_references or [""])
    outputs[lead.name] = SystemOutput(list(map(lead.summarize, documents)))

    rouges = [compute_rouge(output.summaries, references, options) for output in outputs.values()]
    measure = Score._fields.index(options.measure)
    # [rows, systems, metrics]
    scores = np.stack([rouge.each[rouge.is_scored, :, measure] for rouge in rouges], 1)
    resampled = resample_means(scores, seed)
    *statistics, reference_statistics = _compute_statistics(examples, list(outputs.values()))
    results = {
        name: SystemResult(
            name,
            rouges[index],
            dict(
                zip(
                    ROUGE_METRICS,
                    map(compute_confidence_interval, resampled[:, index].T),
                    strict=True,
                )
            ),
            statistics[index],
            output.documents_per_second,
            output.adapted_to,
            output.summaries,
            _measure_support(scorer, name, documents, output.summaries, track) if scorer else None,
        )
        for index, (name, output) in enumerate(outputs.items())
    }
    comparisons = _compare_systems(list(outputs), scores, resampled)
    topics, notes = _measure_topic_divergence(loaded, examples, outputs), _collect_notes(results)
    test_set = _get_test_set_name(pairs)
    return Evaluation(
        options, seed, results, comparisons, reference_statistics, topics, notes, examples, test_set
    )


def _get_test_set_name(pairs: object) -> str | None:
    """Return the paths that `pairs` names, or None if it has rows that are in memory."""
    if isinstance(pairs, Input):
        return _get_test_set_name(pairs.data)
    if isinstance(pairs, str | os.PathLike):
        return get_display_name(Path(pairs))
    if isinstance(pairs, list | tuple) and all(
        isinstance(item, str | os.PathLike | Input) for item in pairs
    ):
        return ", ".join(filter(None, map(_get_test_set_name, pairs))) or None
    return None


def _drop_blank_references(example: Example) -> Example:
    return example._replace(summaries=list(filter(str.strip, example.summaries)) or [""])


def _measure_support(
    scorer: EntailmentScorer,
    name: str,
    documents: list[str],
    summaries: list[str],
    track: ProgressTracker,
) -> float | None:
    """Return the percentage of supported sentences in the `summaries` of the system `name`."""
    parsed = (parse_with_senders(document, None, "a document") for document in documents)
    tracked = track(summaries, f"Checking {name}", len(summaries))
    return compute_supported_share(check_summaries(scorer, zip(parsed, tracked, strict=True)))


def _compare_systems(
    names: list[str], scores: NDArray[np.float64], resampled: NDArray[np.float64]
) -> list[Comparison]:
    comparisons = []
    for first, second in combinations(range(len(names)), 2):
        rows, means = (values[:, first] - values[:, second] for values in (scores, resampled))
        differences = {
            metric: compute_significance(rows[:, i], means[:, i])
            for i, metric in enumerate(ROUGE_METRICS)
        }
        comparisons.append(Comparison(names[first], names[second], differences))
    return comparisons


def _measure_topic_divergence(
    systems: Mapping[str, object], examples: list[Example], outputs: dict[str, SystemOutput]
) -> TopicDivergence | None:
    """Use the first model that has topics, truncating texts to its `source_words`."""
    for name, model in systems.items():
        if isinstance(model, Model) and model.config.topics is not None:
            infer = partial(
                infer_thetas, model.config.topics, max_words=model.settings.source_words
            )
            documents = infer([example.document for example in examples])
            boxes = {
                system: compute_divergence_box(documents, infer(output.summaries))
                for system, output in outputs.items()
            }
            repeated = documents.repeat([len(example.summaries) for example in examples], 0)
            references = infer([text for example in examples for text in example.summaries])
            return TopicDivergence(name, boxes, compute_divergence_box(repeated, references))
    return None


def _compute_statistics(
    examples: list[Example], outputs: list[SystemOutput]
) -> list[TextStatistics]:
    """Return the statistics of each of `outputs`, followed by those of the references."""
    accumulators, reference_accumulator = (
        [StatisticsAccumulator() for _ in outputs],
        StatisticsAccumulator(),
    )
    for row, example in enumerate(examples):
        source = DocumentIndex(example.document)
        for accumulator, output in zip(accumulators, outputs, strict=True):
            accumulator.add(output.summaries[row], source)
        for reference in example.summaries:
            reference_accumulator.add(reference, source)
    return [accumulator.compute() for accumulator in [*accumulators, reference_accumulator]]


def _collect_notes(systems: dict[str, SystemResult]) -> list[str]:
    """Return the notes on the references once, then those on each given system."""
    *others, lead = systems.values()
    return lead.rouge.reference_notes + [
        f"{system.name}: {note}" for system in others for note in system.rouge.summary_notes
    ]
