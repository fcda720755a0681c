"""Join the labels in `labels/`, which a large chat model wrote, with their source sentences.

A row starts with the key of its sentence, so that no corpus text is stored with it.
"""

import hashlib
import lzma
from collections.abc import Iterator
from pathlib import Path

from records import Article, Statement, append_records, read_records

LABELS_DIRECTORY = Path(__file__).parent / "labels"


def compute_key(sentence: str) -> str:
    return hashlib.blake2b(sentence.encode(), digest_size=5).hexdigest()


def read_rows(name: str, sentences: dict[str, str]) -> Iterator[list[str]]:
    """Yield the fields of each row of the file `name`, with its sentence in place of its key."""
    with lzma.open(LABELS_DIRECTORY / f"{name}.tsv.xz", "rt", encoding="utf-8") as file:
        for key, *fields in (line.rstrip("\n").split("\t") for line in file):
            if key in sentences:
                yield [sentences[key], *fields]


def write_stored_statements(work: Path) -> None:
    """Write the stored headlines, and the judged hypotheses, of the sentences in `work`."""
    texts = [s for article in read_records(work, "articles*", Article) for s in article.sentences]
    texts += [statement.premise for statement in read_records(work, "unlabelled-*", Statement)]
    sentences = {compute_key(text): text for text in texts}
    headlines = (
        Statement(premise, text, "chat", "headline")
        for premise, text in read_rows("headlines", sentences)
    )
    append_records(work / "unscored-chat.jsonl", headlines)
    judgments = (
        Statement(premise, text, "judge", support=float(is_correct))
        for premise, text, is_correct in read_rows("judgments", sentences)
    )
    append_records(work / "scored-judgments.jsonl", judgments)
