"""How often front matter changes what is summarized, and how often a real opening is lost."""

import argparse
import json
import lzma
import random
import re
import textwrap
import time
import timeit
import tomllib
from collections.abc import Callable
from pathlib import Path

import gistmill
from gistmill.document.document import CONTENT_KINDS
from gistmill.document.plain_text import parse_plain_text

ARTICLE_COUNT = 200
CLEAN_ROW_COUNT = 500
CLEAN_CORPORA = ("wikinews", "congress_press", "arxiv", "reuters", "rss2023", "swiss_de", "wikihow")
NAMES = ("Nora Pell", "Tomás Ibarra", "Wei Zhang", "Amara N. Okafor", "Liam O'Dowd", "Grace Hill")
CITIES = ("Leeds", "Nairobi", "São Paulo", "Osaka", "New Orleans", "Gdansk")

type Row = dict[str, str]


def sample_rows(path: Path, row_count: int) -> list[Row]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(row) for row in random.Random(0).sample(list(file), row_count)]


def extract_content(text: str) -> str:
    """Return the text that can be summarized, with its white space collapsed."""
    document = parse_plain_text(text)
    texts = (document.get_block_text(b) for b in document.blocks if b.kind in CONTENT_KINDS)
    return " ".join(" ".join(texts).split())


def add_front_matter(row: Row, forms: dict[str, list[str]], has_title: bool, seed: str) -> str:
    """Put one form of each kind above the document of `row`, in varied order and spacing."""
    generator = random.Random(seed)
    name, other = generator.sample(NAMES, 2)
    values = {"city": generator.choice(CITIES), "day": generator.randint(10, 28)}
    lines = [
        generator.choice(kind).format(name=name, other=other, **values) for kind in forms.values()
    ]
    if generator.random() < 0.5:
        generator.shuffle(lines)
    title = [row["summary"]] if has_title else []
    return generator.choice(["\n", "\n\n", "\r\n"]).join([*title, *lines, row["document"]])


def split_sentences(text: str) -> list[str]:
    return re.split(r"(?<=[a-zäöüß]{4}[.?!])\s+(?=[A-Z\"])", " ".join(text.split()).lstrip(",; "))


def build_openings(sentences: list[str]) -> dict[str, list[str]]:
    """Return clean documents made of `sentences`, as paragraphs, by the form of their opening."""
    body = sentences[1:] or ["The rest of the report follows in the paragraphs below this one."]
    shortest = min(sentences, key=len)
    is_short = 2 <= len(shortest.split()) <= 10
    return {
        "first sentence": [sentences[0], *body],
        "unpunctuated": [sentences[0].rstrip(".?! "), *body],
        "short": [shortest, *body] if is_short else [],
        "short, unpunctuated": [shortest.rstrip(".?! "), *body] if is_short else [],
        "wrapped": [
            textwrap.fill(text, 72, break_on_hyphens=False) for text in (sentences[0], *body)
        ],
    }


def is_opening_lost(paragraphs: list[str], separator: str) -> bool:
    """Return whether any of the first paragraph falls outside the blocks that are summarized."""
    blocks = parse_plain_text(separator.join(paragraphs)).blocks
    return any(b.kind not in CONTENT_KINDS for b in blocks if b.start < len(paragraphs[0]))


def report_unchanged(
    name: str, transform: Callable[[str], object], pairs: list[tuple[str, str]]
) -> None:
    unchanged_count = sum(transform(clean) == transform(marked) for clean, marked in pairs)
    print(f"| {name} | {unchanged_count} of {len(pairs)} | {unchanged_count / len(pairs):.1%} |")


def report_lost_openings(data_directory: Path, split: str) -> None:
    print("\n| Lost openings | First sentence | Unpunctuated | At most 10 words | Both | Wrapped |")
    print("|---|--:|--:|--:|--:|--:|")
    for corpus in CLEAN_CORPORA:
        losses: dict[str, list[bool]] = {}
        rows = sample_rows(data_directory / corpus / f"{split}.jsonl.xz", CLEAN_ROW_COUNT)
        for index, row in enumerate(rows):
            for form, paragraphs in build_openings(split_sentences(row["document"])).items():
                outcomes = losses.setdefault(form, [])
                if paragraphs:
                    outcomes.append(is_opening_lost(paragraphs, "\n" * (1 + index % 2)))
        cells = (f"{sum(outcomes)} of {len(outcomes)}" for outcomes in losses.values())
        print(f"| {corpus} | {' | '.join(cells)} |")


def report_speed(pairs: list[tuple[str, str]], articles: list[str]) -> None:
    """Time the parser on the texts of `pairs`, and on `articles` in three layouts."""
    layouts = {
        "one line, benchmark rows": [clean for clean, _ in pairs],
        "with front matter, benchmark rows": [marked for _, marked in pairs],
        "one line, long": articles,
        "a sentence a line, long": ["\n".join(split_sentences(text)) for text in articles],
        "wrapped, long": [textwrap.fill(text, 72, break_on_hyphens=False) for text in articles],
    }
    print("\n| Layout | Mean words | CPU microseconds a text |\n|---|--:|--:|")
    for layout, texts in layouts.items():
        timer = timeit.Timer(
            lambda texts=texts: list(map(parse_plain_text, texts)), timer=time.process_time
        )
        microseconds = min(timer.repeat(5, 1)) / len(texts) * 1e6
        word_count = sum(len(text.split()) for text in texts) / len(texts)
        print(f"| {layout} | {word_count:.0f} | {microseconds:.0f} |")


def build_pairs(data_directory: Path, split: str) -> list[tuple[str, str]]:
    """Return each article without and with front matter. Half of Wikinews's also get a title."""
    forms_path = Path(__file__).with_name("front_matter_forms.toml")
    forms = tomllib.loads(forms_path.read_text("utf-8"))[split]
    return [
        (
            row["document"],
            add_front_matter(
                row, forms, corpus == "wikinews" and index % 2 == 0, f"{corpus}{index}"
            ),
        )
        for corpus in ("wikinews", "cnndm")
        for index, row in enumerate(
            sample_rows(data_directory / corpus / f"{split}.jsonl.xz", ARTICLE_COUNT // 2)
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, help=f"holds cnndm, {', '.join(CLEAN_CORPORA)}"
    )
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--models", nargs="*", default=["article-fast", "headline-fast"])
    args = parser.parse_args()
    pairs = build_pairs(args.data_directory, args.split)
    print("| With front matter | Unchanged | Share |\n|---|--:|--:|")
    report_unchanged("summarizable text", extract_content, pairs)
    for name in args.models:
        model = gistmill.load(name)
        report_unchanged(name, lambda text, model=model: model.summarize(text).text, pairs)
    report_lost_openings(args.data_directory, args.split)
    rows = sample_rows(args.data_directory / "wikihow" / f"{args.split}.jsonl.xz", CLEAN_ROW_COUNT)
    texts = [row["document"].split()[:800] for row in rows]
    report_speed(pairs, [" ".join(words) for words in texts if len(words) >= 400])


if __name__ == "__main__":
    main()
