"""The training examples of each task, as arrays over the student's vocabulary."""

import math
import random
import zlib
from collections.abc import Iterable, Sequence
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs
from perturbations import generate_corruptions, generate_framed_claims
from records import Article, Statement, extract_roots, read_records

from gistmill.arrays import Floats, Ints
from gistmill.faithfulness.meaning import preserves_meaning
from gistmill.metrics.oracle import compute_overlaps, compute_sentence_labels, compute_word_labels
from gistmill.storage.model_config import ModelConfig
from gistmill.text.lexicon import INCOMPLETE_ENDINGS, is_content_word
from gistmill.text.vocabulary import BREAK, UNK
from gistmill.text.wordpiece import WordPieceSplitter
from gistmill.training.dataset import Dataset, Split
from gistmill.training.indexed_corpus import IndexedCorpus, RaggedArray

MIN_SUPPORT = {"reference": 0.8, "teacher": 0.95, "chat": 0.3}
"""By origin. The entailment model underrates headline style, and the chat model rarely errs."""
MAX_NOVEL_WORDS = 2
MAX_SENTENCES = 64
DELAYED_POINT_SHARE = 0.3
UNKNOWN_SLOTS = 256
"""Out-of-vocabulary pieces are numbered by their hash, after the vocabulary."""
VALIDATION_COUNT = 200


class SelectorLabels(NamedTuple):
    sentence_indices: Ints  # [tokens]
    summary: Floats  # [sentences], or -1 if the corpus has no summaries
    headline: Floats  # [sentences]
    tokens: Floats  # [tokens]


class Example(NamedTuple):
    source: Ints
    target: Ints
    """A single BREAK if no statement of the reference is supported."""
    labels: SelectorLabels | None = None


def is_well_formed(statement: Statement) -> bool:
    """Return False for the teacher's repetitions, run-on headlines and masked digits."""
    words = statement.text.split()
    contents = [word for word in words if is_content_word(word)]
    is_broken = (
        len(set(contents)) < len(contents) or ";" in words or words[-1] in INCOMPLETE_ENDINGS
    )
    return len(words) > 3 and not (statement.origin == "teacher" and is_broken)


def is_target(statement: Statement) -> bool:
    """Return whether the decoder learns `statement`."""
    if statement.support < MIN_SUPPORT.get(statement.origin, math.inf):
        return False
    if not is_well_formed(statement):
        return False
    novel_roots = extract_roots(statement.text) - extract_roots(statement.premise)
    if statement.style is None:
        return bool(statement.article)
    return len(novel_roots) <= MAX_NOVEL_WORDS and (
        statement.origin == "chat"
        or preserves_meaning(statement.text.split(), statement.premise.split())
    )


def delay_point(article: Article) -> Article:
    """Move a minor sentence or two to the front of some articles, as an anecdotal opening does."""
    rng, sentences = random.Random(article.id), article.sentences
    if len(sentences) < 4 or rng.random() > DELAYED_POINT_SHARE:
        return article
    reference = f"{article.point} {article.reference}".split()
    overlaps = compute_overlaps([sentence.split() for sentence in sentences], reference)
    start = rng.choice(np.argsort(overlaps)[: len(sentences) // 2].tolist())
    end = start + rng.randint(1, 2)
    return structs.replace(
        article, sentences=sentences[start:end] + sentences[:start] + sentences[end:]
    )


class ExampleEncoder:
    def __init__(self, config: ModelConfig) -> None:
        self._ids, self._max_tokens = config.vocabulary.ids, config.settings.source_words
        self.splitter = WordPieceSplitter(self._ids)

    def encode_text(self, text: str) -> list[int]:
        ids, pieces = self._ids, self.splitter.split_words(text.split())
        return [ids.get(p) or len(ids) + zlib.crc32(p.encode()) % UNKNOWN_SLOTS for p in pieces]

    def encode_statement(self, statement: Statement) -> Example:
        sides = statement.premise, statement.text
        return Example(*(np.array(self.encode_text(side), np.int32) for side in sides))

    def encode_article(self, item: tuple[Article, list[str]]) -> Example:
        """Encode an article with the supported statements of its reference."""
        article, statements = delay_point(item[0]), item[1]
        rows = [self.encode_text(sentence) for sentence in article.sentences[:MAX_SENTENCES]]
        indices = np.repeat(np.arange(len(rows)), list(map(len, rows)))[: self._max_tokens]
        sentences = [sentence.split() for sentence in article.sentences[: indices[-1] + 1]]
        words, reference = [w for s in sentences for w in s], article.reference.split()
        overlaps = compute_overlaps(sentences, article.point.split())
        summary = -np.ones(len(sentences))
        if reference:
            summary = compute_sentence_labels(sentences, reference)
            overlaps = overlaps + compute_overlaps(sentences, reference)
        point = (overlaps / overlaps.max(initial=1e-6)) ** 6 + 1e-6
        piece_counts = [len(self.splitter.split_word(word)) for word in words]
        tokens = compute_word_labels(words, reference).repeat(piece_counts)[: len(indices)]
        labels = SelectorLabels(
            indices.astype(np.int8), summary, point / point.sum(), tokens.astype(np.int8)
        )
        target = [i for text in statements for i in (BREAK, *self.encode_text(text))][1:] or [BREAK]
        source = np.concatenate(rows)[: len(indices)]
        return Example(source.astype(np.int32), np.array(target, np.int32), labels)


def _call_in_worker(chunk: tuple[int, int]) -> list[object]:
    function, items = _JOB
    return list(map(function, items[slice(*chunk)]))


def map_in_processes[T, R](function, items: Sequence[T], process_count: int) -> list[R]:
    """Return `function` of each of `items`. Forked workers inherit both, so neither is copied."""
    global _JOB
    _JOB = function, items
    with get_context("fork").Pool(process_count) as pool:
        chunks = pool.map(_call_in_worker, [(i, i + 2000) for i in range(0, len(items), 2000)], 1)
    return [result for chunk in chunks for result in chunk]


def pair_judgments(judgments: Iterable[Statement], rng: random.Random) -> list[Statement]:
    """Return a correct and a faulty hypothesis of one sentence, alternately, by sentence length."""
    groups: dict[str, tuple[list[Statement], list[Statement]]] = {}
    for statement in judgments:
        groups.setdefault(statement.premise, ([], []))[not statement.support].append(statement)
    pairs = [
        (rng.choice(correct), s) for correct, faulty in groups.values() if correct for s in faulty
    ]
    pairs.sort(key=lambda pair: (len(pair[0].premise) // 25, rng.random()))
    return [statement for pair in pairs for statement in pair]


def load_examples(
    work: Path, config: ModelConfig, process_count: int
) -> tuple[dict[str, list[Example]], dict[str, list[Statement]]]:
    """Return the examples of each task of the decoder, and the statements of the verifier's."""
    rng, encoder = random.Random(0), ExampleEncoder(config)
    scored = list(read_records(work, "scored-*", Statement))
    flags = map_in_processes(is_target, scored, process_count)
    targets = [statement for statement, is_kept in zip(scored, flags, strict=True) if is_kept]
    by_article: dict[str, list[str]] = {}
    for statement in targets:
        by_article.setdefault(statement.article, []).append(statement.text)
    compressions = [s for s in targets if s.style == "compression"]
    headlines = [structs.replace(s, support=1.0) for s in targets if s.origin == "chat"]
    briefs = [s for s in targets if s.style == "headline" and s.origin != "chat"]
    framed = list(generate_framed_claims(headlines, len(headlines) // 30, rng))
    synthetic = [s for s in scored if s.origin == "parser"] + framed + headlines
    synthetic += generate_corruptions(headlines, len(headlines), rng)
    statements = {"verify": synthetic, "judge": [s for s in scored if s.origin == "judge"]}
    headlines = headlines + [s for s in framed if s.style]

    articles = [(a, by_article.get(a.id, [])) for a in read_records(work, "articles*", Article)]
    jobs = {
        "summary": (encoder.encode_article, [item for item in articles if item[0].reference]),
        "title": (encoder.encode_article, [item for item in articles if not item[0].reference]),
        "headline": (encoder.encode_statement, headlines),
        "brief": (encoder.encode_statement, briefs),
        "contrast": (encoder.encode_statement, pair_judgments(statements["judge"], rng)),
        "compression": (encoder.encode_statement, compressions),
    }
    return {task: map_in_processes(*job, process_count) for task, job in jobs.items()}, statements


def _concatenate_rows(rows: Iterable[Ints]) -> RaggedArray:
    rows = list(rows)
    return RaggedArray(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))


def build_dataset(examples: list[Example], config: ModelConfig, counts: Ints) -> Dataset:
    """Return `examples` as the trainer's dataset. `counts` are of each token in all tasks."""
    sources, targets = (_concatenate_rows(e[side] for e in examples) for side in (0, 1))
    hashes = np.array([zlib.crc32(example.source.data) for example in examples], np.uint64)
    corpus, order = IndexedCorpus(sources, targets, hashes, {}, False, []), np.argsort(hashes)
    train, valid = Split(corpus, order[VALIDATION_COUNT:]), Split(corpus, order[:VALIDATION_COUNT])
    size = len(config.vocabulary)
    words = [*config.vocabulary.words, *(f"<{slot}>" for slot in range(UNKNOWN_SLOTS))]
    ids = np.array([*range(size), *[UNK] * (UNKNOWN_SLOTS + 1)])
    return Dataset(
        train,
        valid,
        config.vocabulary,
        config.lengths,
        train.compute_lengths(config.settings),
        np.bincount(ids[targets.values], minlength=size),
        words,
        ids,
        counts,
        np.arange(len(words)) < size,
    )
