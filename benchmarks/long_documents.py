"""Measure long documents, focus and conversations, beside Lead and sumy's LexRank.

Each baseline gets the number of words that gistmill wrote for the same row, in whole sentences.
It needs `pip install sumy`.
"""

import argparse
import csv
import json
import random
import re
import resource
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from statistics import fmean

from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.utils import get_stop_words

import gistmill
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.inference.attribution import format_speaker_label
from gistmill.metrics.rouge import ROUGE_METRICS
from gistmill.text.words import count_words
from scores import Row, read_rows, sample_rows

MTS_FILES = {"valid": "ValidationSet", "test": "TestSet-1-MEDIQA-Chat-2023"}
SMALL_TALK = re.compile(
    r"\b(hello|hi|hey|thanks?|good (morning|afternoon|evening)|goodbye|bye|welcome)\b", re.I
)


class WordTokenizer:
    """Gives sumy the words of a sentence. Every system gets gistmill's sentence boundaries."""

    language = "english"

    def to_words(self, sentence: str) -> list[str]:
        return re.findall(r"[^\W\d_][\w'-]*", sentence)


def split_sentences(text: str, has_labels: bool = True) -> list[str]:
    """Return the sentences of `text`. With `has_labels`, a turn's sentence names its speaker."""
    content, sentences = Content(parse_text(text)), []
    has_labels = has_labels and content.has_several_speakers
    for start, end in content.sentence_spans:
        label = format_speaker_label(content.get_block(start).speaker if has_labels else None)
        sentences.append(label + " ".join(content.text[start:end].split()))
    return sentences


def rank_by_lexrank(text: str) -> list[int]:
    sentences = split_sentences(text, has_labels=False)
    summarizer, order = LexRankSummarizer(Stemmer("english")), list[int]()
    summarizer.stop_words = get_stop_words("english")
    paragraph = Paragraph([Sentence(each, WordTokenizer()) for each in sentences])
    # sumy passes its sentences, best first, to a callable `sentences_count`.
    summarizer(
        ObjectDocumentModel([paragraph]), lambda infos: order.extend(i.order for i in infos) or []
    )
    return order


def take_words(sentences: list[str], order: list[int], word_count: int) -> str:
    """Return the prefix of `order` whose length is closest to `word_count`, in document order."""
    chosen, total = [], 0
    for index in order:
        length = count_words(sentences[index])
        if chosen and total + length / 2 > word_count:
            break
        chosen.append(index)
        total += length
    return "\n".join(sentences[index] for index in sorted(chosen))


def compare_systems(name: str, rows: list[Row], summaries: list[str]) -> None:
    """Print the scores of `summaries`, and of both baselines at their lengths."""
    systems, rankings = {"gistmill": summaries, "Lead": [], "LexRank": []}, {}
    for row, summary in zip(rows, summaries, strict=True):
        if (text := row["document"]) not in rankings:
            rankings[text] = split_sentences(text), rank_by_lexrank(text)
        (sentences, order), length = rankings[text], count_words(summary) or 60
        systems["Lead"].append(take_words(sentences, list(range(len(sentences))), length))
        systems["LexRank"].append(take_words(sentences, order, length))
    for system, texts in systems.items():
        rouge = gistmill.rouge(texts, [row["summary"] for row in rows], "cnndm")
        scores = " / ".join(f"{getattr(rouge, metric).f1:.2f}" for metric in ROUGE_METRICS)
        small_talk = fmean(SMALL_TALK.search(text) is not None for text in texts)
        print(
            f"{name}, {len(rows)} rows, {system}: {scores}, {fmean(map(count_words, texts)):.0f} "
            f"words, small talk in {small_talk:.1%}, {texts.count('')} empty"
        )


def read_meetings(directory: Path) -> Iterator[list[Row]]:
    """Yield the specific queries of each QMSum meeting in `directory`."""
    for path in sorted(directory.glob("*.json")):
        meeting = json.loads(path.read_bytes())
        text = "\n".join(
            f"{turn['speaker'].split(' (')[0]}: {speech}"
            for turn in meeting["meeting_transcripts"]
            if (speech := re.sub(r"{\w+}", "", turn["content"]).strip())
        )
        queries = meeting["specific_query_list"]
        yield [{"document": text, "focus": q["query"], "summary": q["answer"]} for q in queries]


def read_dialogues(directory: Path, split: str) -> list[Row]:
    with open(
        directory / f"MTS-Dialog-{MTS_FILES[split]}.csv", encoding="utf-8", newline=""
    ) as file:
        return [
            {"document": r["dialogue"], "summary": r["section_text"]} for r in csv.DictReader(file)
        ]


def measure_bills(model: gistmill.Model, args: argparse.Namespace) -> None:
    rows = sample_rows(read_rows(args.data, f"us_bills/{args.split}"), args.rows)
    summaries = model.summarize_many((row["document"] for row in rows), length=100)
    compare_systems("us_bills at 100 words", rows, list(map(str, summaries)))


def measure_meetings(model: gistmill.Model, args: argparse.Namespace) -> None:
    meetings = list(read_meetings(args.qmsum / {"valid": "val", "test": "test"}[args.split]))
    rows = [row for meeting in sample_rows(meetings, max(1, args.rows // 7)) for row in meeting]
    summaries = [model.summarize(r["document"], focus=r["focus"], length=80).text for r in rows]
    compare_systems("QMSum at 80 words", rows, summaries)


def measure_dialogues(model: gistmill.Model, args: argparse.Namespace) -> None:
    rows = sample_rows(read_dialogues(args.mts_dialog, args.split), args.rows)
    summaries = model.summarize_many(row["document"] for row in rows)
    compare_systems("MTS-Dialog", rows, list(map(str, summaries)))


def measure_lengths(model: gistmill.Model, args: argparse.Namespace) -> None:
    rows = [r for c in ("cnndm", "us_bills") for r in read_rows(args.data, f"{c}/{args.split}")]
    for length in (50, 250, 1000):
        long_rows = [row for row in rows if count_words(row["document"]) >= 1.2 * length]
        texts = [row["document"] for row in sample_rows(long_rows, min(args.rows, 100))]
        counts = [count_words(s.text) for s in model.summarize_many(texts, length=length)]
        share = fmean(abs(count - length) <= 0.2 * length for count in counts)
        print(f"length {length}, {len(texts)} rows: {share:.0%} within 20%")


def measure_limit(model: gistmill.Model, args: argparse.Namespace) -> None:
    rows = sample_rows(read_rows(args.data, f"cnndm/{args.split}"), args.rows)
    texts = list(map(str, model.summarize_many((row["document"] for row in rows), max_words=25)))
    whole = fmean(re.search(r"[.!?]\W*\Z", text) is not None for text in texts if text)
    empty = texts.count("") / len(texts)
    print(f"max_words 25, {len(rows)} rows: {whole:.1%} end a sentence, {empty:.1%} empty")


def measure_focus(model: gistmill.Model, args: argparse.Namespace) -> None:
    """Count a hit if most of the summary is from the titled article. Then remove that article."""
    rows, hits, abstentions = read_rows(args.data, f"wikinews/{args.split}"), [], []
    for seed in range(max(1, min(args.rows, 100) // 20)):
        articles = random.Random(seed).sample(rows, 20)
        texts = [row["document"] for row in articles]
        for text, row in zip(texts, articles, strict=True):
            summary = model.summarize("\n\n".join(texts), focus=row["summary"][0])
            cited = [
                summary.document[s.start : s.end] for x in summary.sentences for s in x.sources
            ]
            hits.append(2 * sum(len(part) for part in cited if part in text) > len("".join(cited)))
            others = "\n\n".join(other for other in texts if other != text)
            abstentions.append(not model.summarize(others, focus=row["summary"][0]).text)
    print(f"focus among 20 articles: {sum(hits)} of {len(hits)} pick the titled one")
    print(f"focus without that article: {sum(abstentions)} of {len(hits)} are empty")


def measure_combination(model: gistmill.Model, args: argparse.Namespace) -> None:
    """Combine ten excerpts of one article, which overlap and have words deleted at random."""
    rng, repeated = random.Random(0), []
    for row in sample_rows(read_rows(args.data, f"cnndm/{args.split}"), min(args.rows, 20)):
        sentences = split_sentences(row["document"])[:15]
        origins, reports = {}, []
        for _ in range(7):
            indices = sorted(rng.sample(range(len(sentences)), -(-2 * len(sentences) // 3)))
            words = [
                [w for w in sentences[i].split() if len(w) < 3 or rng.random() > 0.2]
                for i in indices
            ]
            origins |= dict(zip(lines := list(map(" ".join, words)), indices, strict=True))
            reports.append(" ".join(lines))
        reports += reports[:3]
        sources = [s.sources[0] for s in model.summarize_combined(reports, length=150).sentences]
        cited = [origins.get(reports[int(s.document) - 1][s.start : s.end], s) for s in sources]
        repeated.append(any(first == second for first, second in combinations(cited, 2)))
    print(f"combine: {sum(repeated)} of {len(repeated)} summaries use a sentence twice")


def measure_cpu_seconds(function: Callable[[str], object], text: str) -> float:
    start_time = time.process_time()
    function(text)
    return time.process_time() - start_time


def measure_speed(model: gistmill.Model, args: argparse.Namespace) -> None:
    """Run it alone for the memory, which is the peak of the process."""
    texts = [row["document"] for row in read_rows(args.data, "congress_press/train")]
    texts = [row["document"] for row in read_rows(args.data, "us_bills/valid")] + texts
    random.Random(0).shuffle(texts)
    words = "\n\n".join(texts).split(" ")
    del texts
    for count in (100_000, 1_000_000):
        seconds = measure_cpu_seconds(model.summarize, " ".join(words[:count]))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{len(words[:count]):,} words: {seconds:.2f} s of CPU, {peak:.0f} MB at peak")
    text = " ".join(words[: args.lexrank_words])
    seconds = measure_cpu_seconds(rank_by_lexrank, text)
    print(f"{args.lexrank_words:,} words, LexRank: {seconds:.2f} s of CPU")


MEASUREMENTS = {
    "speed": measure_speed,
    "bills": measure_bills,
    "meetings": measure_meetings,
    "dialogues": measure_dialogues,
    "lengths": measure_lengths,
    "limit": measure_limit,
    "focus": measure_focus,
    "combine": measure_combination,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has cnndm, us_bills, wikinews, congress_press")
    parser.add_argument("qmsum", type=Path, help="data/ALL of Yale-LILY/QMSum")
    parser.add_argument("mts_dialog", type=Path, help="Main-Dataset of abachaa/MTS-Dialog")
    parser.add_argument("--split", default="test", choices=MTS_FILES)
    parser.add_argument("--model", default="article")
    parser.add_argument("--rows", type=int, default=1000, help="the maximum per measurement")
    parser.add_argument("--lexrank-words", type=int, default=100_000, help="for its time")
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    args = parser.parse_args()
    model = gistmill.load(args.model, threads=1)
    for name in args.only:
        start_time = time.process_time()
        MEASUREMENTS[name](model, args)
        print(f"  ({name}: {time.process_time() - start_time:.0f} s of CPU)", flush=True)


if __name__ == "__main__":
    main()
