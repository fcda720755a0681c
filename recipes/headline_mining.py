"""Mine sentences and headlines from CNN/DailyMail, and print them as JSON Lines.

A highlight that compresses one early sentence of its article becomes that sentence's headline,
without its determiners and final period. CNNDM is the tokenized training split.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from gistmill.corpus.pairs import read_pairs
from gistmill.distillation.label_cache import open_cached_teacher
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.words import tokenize_words

OPENING_CHARACTERS = 1500
PREFIX_LENGTH = 4
"""Words match if this many leading letters are equal."""
BYLINE = re.compile(r"^.{0,60}\( cnn[^)]*\) (-- )?")
QUOTES = {"``", "''", "`", "'", "(", ")", "--", "|"}
TEACHER = "google/flan-t5-base"
DAYS = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
PRONOUNS = {"he", "she", "they", "it", "his", "her", "their", "i", "we", "but", "and", "this"}


def extract_prefixes(words: list[str]) -> set[str]:
    return {
        word[:PREFIX_LENGTH] for word in words if word[0].isalnum() and word not in FUNCTION_WORDS
    }


def convert_to_headline(highlight: str) -> list[str] | None:
    words = highlight.removeprefix("new : ").removesuffix(" .").split()
    words = [word for word in words if word not in ("a", "an", "the")]
    is_usable = (
        6 <= len(words) <= 17 and words[0] not in PRONOUNS and not QUOTES.intersection(words)
    )
    return words if is_usable else None


def mine_headlines(cnndm: Path) -> Iterator[tuple[str, str]]:
    for pair in read_pairs(cnndm):
        opening = BYLINE.sub("", pair.document[:OPENING_CHARACTERS]).split(" . ")[:-1]
        sentences = [
            (words, extract_prefixes(words)) for words in map(str.split, opening) if len(words) > 15
        ]
        for headline in filter(None, map(convert_to_headline, pair.summary.splitlines())):
            headline_prefixes = extract_prefixes(headline)
            if len(headline_prefixes) < 4 or not sentences:
                continue
            words, sentence_prefixes = max(
                sentences, key=lambda sentence: len(headline_prefixes & sentence[1])
            )
            novel = headline_prefixes - sentence_prefixes
            # Content that the sentence lacks would teach a model to hallucinate.
            is_supported = 4 * len(novel) <= len(headline_prefixes) and not any(
                w[0].isdigit() for w in novel
            )
            if is_supported and 1.6 * len(headline) <= len(words) <= 70:
                yield " ".join([*words, "."]), " ".join(headline)


def extract_leads(cnndm: Path) -> Iterator[str]:
    """Yield the opening sentences of `cnndm` that are in newswire style."""
    for pair in read_pairs(cnndm):
        lead, separator, _ = BYLINE.sub("", pair.document[:OPENING_CHARACTERS]).partition(" . ")
        words = lead.split()
        if (
            separator
            and 22 <= len(words) <= 48
            and words[0] not in PRONOUNS
            and DAYS.intersection(words)
        ):
            yield f"{lead} ."


def label_leads(cnndm: Path, count: int, cache_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield up to `count` leads of `cnndm`, with headlines model-labelled by `TEACHER`."""
    teacher, leads = load_teacher(TEACHER, "cpu"), list(islice(extract_leads(cnndm), count))
    options = replace(teacher.default_options, min_tokens=12, max_tokens=28, beam=1)
    with open_cached_teacher(teacher, cache_directory) as cached_teacher:
        records = cached_teacher.request_replies(leads, options)
    for lead, reply in zip(leads, (record.reply for record in records), strict=True):
        passage = tokenize_words(reply.text.removesuffix("."))
        if reply.status == "finished" and len(passage.sentence_ends) == 1:
            yield lead, " ".join(passage.words)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cnndm", type=Path, metavar="CNNDM")
    for document, summary in mine_headlines(parser.parse_args().cnndm):
        print(json.dumps({"document": document, "summary": summary}))
