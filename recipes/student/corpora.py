"""Cut the corpora into articles for the selector, and statements and sentences to label."""

import json
import re
import zlib
from collections.abc import Iterator
from itertools import batched, chain, islice, pairwise
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
from records import Article, Statement, append_records, extract_roots, normalize_text

from gistmill.corpus.pairs import read_pairs
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.metrics.oracle import compute_overlaps
from gistmill.preprocessing.selection import select_lead
from gistmill.text.sentences import ensure_sentence_lines

WINDOW_WORDS, WINDOW_CHARACTERS = 480, 3000
TITLE_CORPORA = "wikinews", "congress_press"
MIN_COVERAGE = 0.7
"""A statement with a smaller share of its content words in its premise is not worth scoring."""
MIN_PREMISE_WORDS, MAX_PREMISE_WORDS = 12, 70
BYLINE = re.compile(r"^.{0,200}updated (?:: \. |at )[^a-z]*(?:[a-z]+ [^a-z]*){1,5}?20\d\d \. ")
AUTHOR = re.compile(r"^by \. .{0,60}? \. ")
QUALIFIED_CLAIM = re.compile(
    r"\b(?:deni\w+|false\w*|debunk\w*|alleg\w+|claim\w* that|rumou?rs?|doubt\w*|unless|if|"
    r"reject\w*|dismiss\w*|no evidence|accus\w+|might|could|may have)\b"
)


class Row(NamedTuple):
    corpus: str
    document: str
    summary: str


def read_split(data: Path, corpus: str, count: int | None = None) -> Iterator[Row]:
    pairs = islice(read_pairs(data / corpus / "train.jsonl.xz"), count)
    return (Row(corpus, pair.document, pair.summary) for pair in pairs)


def read_news(path: Path, fraction: float) -> Iterator[Row]:
    """Yield `fraction` of CNN/DailyMail, without the bylines that its tokenizer left in."""
    for pair in read_pairs(path):
        if zlib.crc32(pair.summary.encode()) < fraction * 2**32:
            document = AUTHOR.sub("", BYLINE.sub("", pair.document[: WINDOW_CHARACTERS + 200]))
            yield Row("cnndm", document, pair.summary.replace("new : ", ""))


def read_meetings(directory: Path) -> Iterator[Row]:
    """Yield each window of the spans that answer a QMSum query, with the answer."""
    for path in sorted(directory.glob("*.json")):
        meeting = json.loads(path.read_bytes())
        turns = [re.sub(r"{\w+}", "", turn["content"]) for turn in meeting["meeting_transcripts"]]
        for query in meeting["specific_query_list"]:
            spans = (
                turns[int(first) : int(last) + 1] for first, last in query["relevant_text_span"]
            )
            words = " ".join(chain.from_iterable(spans)).split()
            for window in islice(batched(words, WINDOW_WORDS, strict=False), 3):
                yield Row("qmsum", " ".join(window), query["answer"])


def find_premise(sentences: list[str], text: str) -> tuple[str, bool] | None:
    """Return the one or two `sentences` that cover `text`, and whether one is enough."""
    roots, sentence_roots = extract_roots(text), list(map(extract_roots, sentences))
    overlaps = compute_overlaps([sentence.split() for sentence in sentences], text.split())
    best = int(np.argmax([len(roots & r) for r in sentence_roots] + overlaps))
    missing = roots - sentence_roots[best]
    other = int(np.argmax([len(missing & r) for r in sentence_roots]))
    for indices, uncovered in (({best}, missing), ({best, other}, missing - sentence_roots[other])):
        premise = " ".join(sentences[index] for index in sorted(indices))
        is_covered = len(roots) > 2 and len(uncovered) <= (1 - MIN_COVERAGE) * len(roots)
        if is_covered and len(premise.split()) <= len(indices) * MAX_PREMISE_WORDS:
            return premise, len(indices) == 1
    return None


def convert_row(row: Row) -> tuple[list[Article], list[Statement], list[Statement]]:
    """Return the article of `row`, its reference statements, and sentences for the teacher."""
    passage = select_lead(Content(parse_text(row.document[:WINDOW_CHARACTERS])), WINDOW_WORDS)
    edges = pairwise([0, *passage.sentence_ends])
    sentences = [" ".join(passage.words[start:end]) for start, end in edges if end > start]
    is_title = row.corpus in TITLE_CORPORA
    lines = [row.summary] if is_title else ensure_sentence_lines(row.summary).splitlines()
    if not sentences or not (lines := list(filter(None, map(normalize_text, lines[:6])))):
        return [], [], []
    name = f"{row.corpus}/{zlib.crc32(row.document.encode()):x}{zlib.crc32(row.summary.encode()):x}"
    statements = []
    for line in lines:
        if found := find_premise(sentences, line):
            is_shorter = found[1] and 1.25 * len(line) < len(found[0])
            style = ("headline" if is_title else "compression") if is_shorter else None
            statements.append(Statement(found[0], line, "reference", style, name))
    point = sentences[compute_overlaps([s.split() for s in sentences], lines[0].split()).argmax()]
    qualified = islice(filter(QUALIFIED_CLAIM.search, sentences[:3]), 1)
    unlabelled = [
        Statement(sentence, "", "teacher", "headline")
        for sentence in dict.fromkeys([point, *qualified])
        if MIN_PREMISE_WORDS <= len(sentence.split()) <= MAX_PREMISE_WORDS and row.corpus != "qmsum"
    ]
    article = Article(name, sentences, "" if is_title else " ".join(lines), lines[0])
    return [article], statements, unlabelled


def write_corpus(data: Path, cnndm: Path, qmsum: Path, work: Path, fraction: float) -> None:
    """Write the articles and statements of `fraction` of CNN/DailyMail and the other corpora."""
    rows = chain(
        *(read_split(data, corpus) for corpus in (*TITLE_CORPORA, "us_bills")),
        read_split(data, "arxiv_tldr", max(5000, int(30_000 * fraction))),
        read_meetings(qmsum),
        read_news(cnndm, fraction),
    )
    names = "articles.jsonl", "unscored-references.jsonl", "unlabelled-corpus.jsonl"
    with Pool() as pool:
        for results in batched(pool.imap(convert_row, rows, 100), 5000, strict=False):
            for name, records in zip(names, zip(*results, strict=True), strict=True):
                append_records(work / name, chain.from_iterable(records))
