"""Human evaluation (concept paper, section 5.3): the items to rate and the votes, in SQLite."""

import random
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gistmill.corpus.pairs import Pairs, read_examples
from gistmill.errors import GistmillError
from gistmill.evaluation.systems import Systems, load_systems
from gistmill.inference.model import Model

CRITERIA = {
    "abstraction": ("Abstraction", "Does it put things in more general terms, and rightly so?"),
    "quality": ("Overall quality", "Is it readable, informative and true to the document?"),
}


class Item(NamedTuple):
    document: str
    summaries: dict[str, str]
    """By system name."""


class Choice(NamedTuple):
    summary: str
    systems: list[str]
    """Every system that produced this summary. Identical summaries are shown once."""


class Vote(NamedTuple):
    rater: str
    item_index: int
    best: dict[str, list[str]]
    """The selected systems, by criterion."""


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def sample_items(
    systems: Systems, pairs: Pairs, count: int, seed: int, generation_options: dict[str, Any]
) -> list[Item]:
    """Sample `count` documents of `pairs` by `seed`, with the summary of each of `systems`.

    Raise `GistmillError` if there are fewer than two systems or no documents.
    """
    examples = list(read_examples(pairs))
    loaded = load_systems(systems, examples)
    rows = [row for row, example in enumerate(examples) if example.document.strip()]
    if len(loaded) < 2 or not rows:
        raise GistmillError("A review needs a document, and two systems or more: repeat --model.")

    def get_summary(system: Model | list[str], row: int) -> str:
        document = examples[row].document
        text = (
            system[row]
            if isinstance(system, list)
            else system.summarize(document, **generation_options).text
        )
        return " ".join(_replace_surrogates(text).split())  # line breaks could identify a system

    items = []
    for row in random.Random(seed).sample(rows, min(count, len(rows))):
        summaries = {name: get_summary(system, row) for name, system in loaded.items()}
        items.append(Item(_replace_surrogates(examples[row].document), summaries))
    return items


class Study:
    """A votes file. Each call opens its own connection, so threads and processes can share it."""

    def __init__(self, path: Path, items: Sequence[Item] | None = None) -> None:
        """Open the study at `path`, creating it from `items` if it does not exist.

        Raise `GistmillError` if the file is missing, unreadable, or holds different `items`.
        """
        self.path = path
        if items is not None and not path.exists():
            with self._connect() as database:
                database.execute("BEGIN")
                database.execute("CREATE TABLE study (salt, items)")
                database.execute(
                    "CREATE TABLE votes (rater, number, best, PRIMARY KEY (rater, number))"
                )
                row = secrets.token_hex(), msgspec.json.encode(items).decode()
                database.execute("INSERT INTO study VALUES (?, ?)", row)
        if not path.is_file():
            raise GistmillError(f"The votes file {path} does not exist.")
        with self._connect() as database:
            self._salt, stored = database.execute("SELECT salt, items FROM study").fetchone()
        self.id = sha256(f"id {self._salt}".encode()).hexdigest()[:16]
        """Identifies this study in a form, without revealing the salt of the shuffle."""
        self.items = msgspec.json.decode(stored, type=list[Item])
        if items is not None and list(items) != self.items:
            raise GistmillError(
                f"{path} holds a review of other documents or summaries. Give another --votes."
            )

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise GistmillError(f"Can't use {self.path} for votes: {error}.") from None

    def shuffle_choices(self, rater: str, item_index: int) -> list[Choice]:
        """Return an item's summaries in an order that is salted, and fixed for each `rater`."""
        systems_by_summary: dict[str, list[str]] = {}
        for system, summary in sorted(self.items[item_index].summaries.items()):
            systems_by_summary.setdefault(summary, []).append(system)
        rng = random.Random(f"{self._salt} {item_index} {rater.casefold()}")
        choices = [Choice(*item) for item in systems_by_summary.items()]
        return rng.sample(choices, len(choices))

    def read_rater_votes(self, rater: str) -> dict[int, dict[str, list[str]]]:
        """Return the systems that `rater` selected, by item index and criterion."""
        query = "SELECT number, best FROM votes WHERE rater = ?"
        with self._connect() as database:
            rows = database.execute(query, [rater.casefold()]).fetchall()
        return {index: msgspec.json.decode(best) for index, best in rows}

    def find_next_item(self, rater: str) -> int | None:
        """Return the index of the first item that `rater` has not voted on, or None."""
        return min(range(len(self.items)) - self.read_rater_votes(rater).keys(), default=None)

    def record(self, rater: str, item_index: int, best: Mapping[str, Sequence[str]]) -> None:
        """Commit the vote `best` of `rater` on an item, replacing any previous vote on it."""
        row = rater.casefold(), item_index, msgspec.json.encode(best).decode()
        with self._connect() as database:
            database.execute("REPLACE INTO votes VALUES (?, ?, ?)", row)

    def read_votes(self) -> list[Vote]:
        """Return every recorded vote."""
        with self._connect() as database:
            rows = database.execute("SELECT rater, number, best FROM votes").fetchall()
        return [Vote(rater, index, msgspec.json.decode(best)) for rater, index, best in rows]
