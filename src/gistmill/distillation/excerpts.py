"""Read documents as excerpts that fit the student's window.

The teacher and the checker read the same excerpt as the student. A label of the whole document
would state facts that the student can't see, and so would teach it to invent them.
"""

import re
import time
from dataclasses import dataclass, field
from itertools import islice

from gistmill.corpus.documents import Texts, get_parsed_document, read_documents
from gistmill.distillation.teacher import hash_values
from gistmill.document.content import Content
from gistmill.errors import GistmillError
from gistmill.preprocessing.selection import select_salient
from gistmill.text.words import tokenize_words

MIN_DOCUMENTS = 10
_NOT_HASHED = re.compile(r"[\W_]+")


@dataclass
class Excerpts:
    texts: list[str] = field(default_factory=list)
    """Distinct, and in the order of their hashes, which is independent of the input's order."""
    record_count: int = 0
    reduced_count: int = 0
    """The number of documents that were longer than an excerpt."""
    errors: list[str] = field(default_factory=list)
    is_complete: bool = True
    """Whether the input was read to its end."""

    def describe_documents(self) -> str:
        """Return the counts as a line of text."""
        skipped_count = self.record_count - len(self.texts) - len(self.errors)
        return (
            f"{len(self.texts):,} documents."
            + f" {self.reduced_count:,} long ones are reduced to their best sentences."
            * bool(self.reduced_count)
            + f" Skipped {skipped_count:,} blank or duplicate ones." * bool(skipped_count)
        )


def extract_excerpt(content: Content, max_words: int) -> str:
    """Return the text of `content`, or the sentences that summarizing selects from a long one."""
    if tokenize_words(content.text, max_words).is_complete:
        return content.text
    spans = select_salient(content, max_words).covered_spans
    return " ".join(content.text[start:end] for start, end in spans)


def read_excerpts(
    documents: Texts, max_words: int, deadline: float, max_records: int | None
) -> Excerpts:
    """Read `documents` until `deadline` or `max_records`. An unreadable one is skipped.

    Raises `GistmillError` if there are fewer than `MIN_DOCUMENTS`.
    """
    result, texts_by_hash = Excerpts(), dict[str, str]()
    for record in islice(read_documents(documents), max_records):
        if time.monotonic() > deadline and len(texts_by_hash) >= MIN_DOCUMENTS:
            result.is_complete = False
            break
        result.record_count += 1
        if record.error is not None:
            result.errors.append(str(record.error))
            continue
        content = Content(get_parsed_document(record))
        excerpt = extract_excerpt(content, max_words)
        text = excerpt.encode(errors="replace").decode()
        letters = _NOT_HASHED.sub("", text.lower())
        if letters and (key := hash_values(letters)) not in texts_by_hash:
            texts_by_hash[key] = text
            result.reduced_count += excerpt != content.text
    if len(texts_by_hash) < MIN_DOCUMENTS:
        hint = result.errors[0] if result.errors else "For a document per line, use --lines."
        raise GistmillError(
            f"Distilling needs at least {MIN_DOCUMENTS} different documents, but there are "
            f"{len(texts_by_hash)}. {hint}"
        )
    result.texts = [texts_by_hash[key] for key in sorted(texts_by_hash)]
    return result
