"""Accuracy and speed of sentence splitters, beside `gistmill.document.segmentation`.

Needs `sentencex`, `pysbd`, `blingfire`, `icu4py` and `nupunkt`. A case of the model-labelled sample
is correct if all of its boundaries are. Libraries get English settings, since a document's language
is unknown, and text without line breaks, which most of them would take for boundaries.
"""

import argparse
import time
from collections.abc import Callable
from itertools import accumulate, batched, islice
from pathlib import Path

from gistmill.corpus.pairs import read_pairs
from gistmill.document.boundary_model import normalize_word
from gistmill.document.segmentation import find_sentences
from gistmill.text.sentences import find_sentence_ends
from gistmill.text.words import tokenize_words

type Splitter = Callable[[str], list[str]]

SAMPLE_PATH = Path(__file__).with_suffix(".txt")
DOCUMENT_COUNT = 200


def split_with_word_rules(text: str) -> list[str]:
    passage = tokenize_words(text)
    starts = [passage.spans[end][0] for end in find_sentence_ends(passage.words)[:-1]]
    return [text[a:b] for a, b in zip([0, *starts], [*starts, len(text)], strict=True)]


def create_splitters() -> dict[str, Splitter]:
    import blingfire
    import nupunkt
    import pysbd
    import sentencex
    from icu4py.breakers import SentenceBreaker

    return {
        "sentencex": lambda text: sentencex.segment("en", text),
        "pysbd": pysbd.Segmenter().segment,
        "blingfire": lambda text: blingfire.text_to_sentences(text).split("\n"),
        "ICU": lambda text: list(SentenceBreaker(text, "en@ss=standard")),
        "nupunkt": nupunkt.sent_tokenize,
        "text.sentences": split_with_word_rules,
        "find_sentences": lambda text: [text[a:b] for a, b in find_sentences(text)],
    }


def read_sample() -> dict[str, list[list[str]]]:
    """Return each half's cases, each as its list of sentences."""
    lines = SAMPLE_PATH.read_text(encoding="utf-8").splitlines()
    cases = [
        line.replace("\\n", " ").replace("\\r", " ").split("|")
        for line in lines
        if line and line[0] not in "#["
    ]
    return {"tuning": cases[::2], "held-out": cases[1::2]}


def get_boundaries(sentences: list[str]) -> set[int]:
    """Return the count of non-space characters before each boundary between `sentences`."""
    lengths = [len("".join(sentence.split())) for sentence in sentences]
    return set(accumulate(lengths)) - {0, sum(lengths)}


def is_correct(split: Splitter, expected: list[str]) -> bool:
    return get_boundaries(split("".join(expected))) == get_boundaries(expected)


def compute_f1(split: Splitter, documents: list[list[str]]) -> float:
    """Return the boundary F1 of `split` on `documents`, each a list of expected sentences."""
    pairs = [(get_boundaries(split(" ".join(each))), get_boundaries(each)) for each in documents]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def measure_microseconds(split: Splitter, words: list[str], word_count: int) -> float:
    """Return the mean CPU time of `split` on consecutive texts of `word_count` of `words`."""
    starts = range(0, len(words) - word_count, word_count)[:DOCUMENT_COUNT]
    texts = [" ".join(words[start : start + word_count]) for start in starts]
    split(texts[0])
    start_time = time.process_time()
    for text in texts:
        split(text)
    return (time.process_time() - start_time) / len(texts) * 1e6


def compare_unpunctuated(documents: list[str], split: Splitter) -> None:
    """Print the boundary F1 on `documents` without their punctuation and letter case."""
    expected = [
        [" ".join(map(normalize_word, sentence.split())) for sentence in split(document)]
        for document in documents
        if len(document.split()) > 80
    ]

    def split_evenly(text: str) -> list[str]:
        return [" ".join(words) for words in batched(text.split(), 20, strict=False)]

    print(f"\nWithout punctuation, F1 of find_sentences: {compute_f1(split, expected):.2f}")
    print(f"F1 of a boundary every 20 words: {compute_f1(split_evenly, expected):.2f}")


def read_documents(path: Path, step: int = 1) -> list[str]:
    return [pair.document for pair in islice(read_pairs(path), 0, DOCUMENT_COUNT * step, step)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, help="holds cnndm, congress_press and wikinews"
    )
    data_directory = parser.parse_args().data_directory
    sample = read_sample()
    words = " ".join(read_documents(data_directory / "congress_press/test.jsonl.xz")).split()
    articles = read_documents(data_directory / "cnndm/test.jsonl.xz", step=50)
    tokenised = [split_with_word_rules(article) for article in articles]
    print("| Splitter | Tuning | Held-out | CNN/DM agreement (F1) | 40 words, µs | 800 words, µs |")
    print("|---|--:|--:|--:|--:|--:|")
    splitters = create_splitters()
    for name, split in splitters.items():
        cells = [
            *(f"{sum(is_correct(split, c) for c in half)}/{len(half)}" for half in sample.values()),
            f"{compute_f1(split, tokenised):.4f}",
            *(f"{measure_microseconds(split, words, count):,.0f}" for count in (40, 800)),
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    news = read_documents(data_directory / "wikinews/test.jsonl.xz")
    compare_unpunctuated(news, splitters["find_sentences"])


if __name__ == "__main__":
    main()
