"""A run's concept tables, one per cross-validation fold, and its topic model."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gistmill.arrays import Floats, Ints
from gistmill.config.settings import Settings
from gistmill.errors import GistmillError
from gistmill.knowledge import lda, substitutions
from gistmill.knowledge.concept_file import read_concept_file
from gistmill.knowledge.concepts import FILE, LEARNED, WORDNET, ConceptTable, Links, load_wordnet
from gistmill.knowledge.topics import TopicModel
from gistmill.preprocessing.features import ConceptLookup
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.stemmer import stem_word
from gistmill.text.vocabulary import SPECIALS, UNK, is_copy_only
from gistmill.training.dataset import Dataset, Split

FOLD_COUNT = 5
_BLOCK_ROWS = 1024
_ORIGIN_WEIGHTS = {WORDNET: 0.05, FILE: 0.5}
"""The total weight of a word's links from these origins, relative to learned ones."""
_ROOT_LENGTH = 4
"""Words whose stems share a prefix of this length are not concepts of each other."""
_TOPIC_BUDGET_FRACTION = 0.09
_NO_WORD = -2


def assign_folds(pairs: Split) -> Ints:
    """Return the fold of each of `pairs`."""
    return (pairs.corpus.hashes[pairs.rows] % np.uint64(FOLD_COUNT)).astype(np.int64)


def _iterate_blocks(train: Split) -> Iterator[Split]:
    """Yield the pairs in hash order, so that any prefix is a uniform sample."""
    order = np.argsort(train.corpus.hashes[train.rows], kind="stable")
    for start in range(0, len(order), _BLOCK_ROWS):
        yield train.select(order[start : start + _BLOCK_ROWS])


class FoldedConcepts:
    """The model's concept `table`, and for each fold a table learned without its summaries.

    Links come from `dataset`, WordNet, `concept_file` and the `inherited` table. Raises
    `GistmillError` if `settings` leave no source.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        concept_file: Path | None = None,
        inherited: ConceptTable | None = None,
        encoding: str | None = None,
    ) -> None:
        options, word_count = settings.concepts, len(dataset.words)
        indices = {word: index for index, word in enumerate(dataset.words)}
        tables = {WORDNET: load_wordnet()} if options.wordnet else {}
        if concept_file is not None:
            tables[FILE] = read_concept_file(
                concept_file, dataset.vocabulary.ids, options.candidates, encoding
            )
        external = []
        for origin, table in tables.items():
            links = table.to_links(indices)
            external.append(links._replace(weights=links.weights * _ORIGIN_WEIGHTS[origin]))
        learned = (
            list(_learn_links(dataset, settings)) if options.learned else [Links.concatenate([])]
        )
        if inherited is not None:
            # Inherited substitutions may come from these same pairs, so new ones replace them.
            links = inherited.to_links(indices)
            is_unreplaced = (links.origins == LEARNED) & ~np.isin(links.words, learned[-1].words)
            external.append(links.select((links.origins == FILE) | is_unreplaced & options.learned))
        if not (options.learned or any(len(links.words) for links in external)):
            raise GistmillError(
                "Concepts are enabled, but have no source. Turn on concepts.learned or "
                "concepts.wordnet, or give a concept file."
            )
        words = list(indices)
        *fold_links, all_links = (Links.concatenate([links, *external]) for links in learned)
        self.table = ConceptTable.from_links(words, all_links, options.candidates)
        self.fold_tables = [
            ConceptTable.from_links(
                words, links.select(links.words < word_count), options.candidates
            )
            for links in fold_links
        ] or [self.table]
        self._stack_tables([*self.fold_tables, self.table], dataset, indices)

    def _stack_tables(
        self, tables: list[ConceptTable], dataset: Dataset, indices: dict[str, int]
    ) -> None:
        """Concatenate `tables`, so that one lookup serves a batch of mixed folds."""
        words = [word for table in tables for word in table.words]
        starts = np.cumsum([0, *(len(table.words) for table in tables)])
        self._ids = np.array([dataset.vocabulary.ids.get(word, UNK) for word in words])
        self._word_indices = np.array([indices[word] for word in words])
        self._word_indices[self._word_indices >= len(dataset.words)] = _NO_WORD
        self._word_indices[starts[:-1]] = _NO_WORD
        self._rows = np.zeros((len(tables), len(dataset.words) + 2), np.int32)
        table_indices = np.repeat(np.arange(len(tables)), np.diff(starts))
        self._rows[table_indices, self._word_indices] = np.arange(len(words))
        self._rows[:, _NO_WORD] = 0
        concepts = [table.concepts + start for table, start in zip(tables, starts, strict=False)]
        self._lookup = ConceptLookup(
            np.concatenate(concepts), np.concatenate([t.weights for t in tables])
        )

    def find_candidates(
        self, pairs: Split, source: Ints, is_training: bool
    ) -> tuple[Ints, Ints, Ints, Floats]:
        """Return the instances of `source`, and their candidates' ids, word indices and weights.

        If `is_training`, each of `pairs` uses the table of its fold.
        """
        tables = assign_folds(pairs)[:, None] % len(self.fold_tables) if is_training else -1
        positions, is_instance, concepts, weights = self._lookup.find_candidates(
            self._rows[tables, source]
        )
        instances = np.where(is_instance, np.take_along_axis(source, positions, 1), _NO_WORD)
        return instances, self._ids[concepts], self._word_indices[concepts], weights

    def choose_training_tables(self, model_table: ConceptTable) -> list[ConceptTable]:
        """Return the fold tables if `model_table` was learned from these pairs, or else itself."""
        model_links, links = model_table.get_learned_pairs(), self.table.get_learned_pairs()
        is_same = len(model_links & links) > 0.9 * len(model_links | links)
        return self.fold_tables if is_same else [model_table]


def _learn_links(dataset: Dataset, settings: Settings) -> Iterator[Links]:
    """Yield the links for each fold, and then those of all pairs."""
    is_usable = dataset.is_storable & (dataset.word_counts > 1)
    is_usable[: len(SPECIALS)] = False
    roots = np.zeros(len(is_usable), f"U{_ROOT_LENGTH}")
    for index in np.flatnonzero(is_usable).tolist():
        word = dataset.words[index]
        is_usable[index] = (
            word[0].isalpha() and word not in FUNCTION_WORDS and not is_copy_only(word)
        )
        roots[index] = stem_word(word)[:_ROOT_LENGTH]
    blocks = (
        substitutions.PairBatch(
            block.pad_documents(settings),
            block.pad_summaries(settings.summary_words),
            assign_folds(block),
        )
        for block in _iterate_blocks(dataset.train)
    )
    families = np.unique(roots, return_inverse=True)[1]
    return substitutions.learn_substitutions(
        blocks, is_usable, families, FOLD_COUNT, settings.concepts.candidates
    )


def fit_topics(
    dataset: Dataset, settings: Settings, seed: int, budget_seconds: float | None
) -> TopicModel:
    """Fit LDA on the training documents of `dataset`, within a tenth of `budget_seconds`."""
    padded = (block.pad_documents(settings) for block in _iterate_blocks(dataset.train))
    blocks = (np.where(dataset.is_storable[block] | (block < 0), block, UNK) for block in padded)
    seconds = math.inf if budget_seconds is None else _TOPIC_BUDGET_FRACTION * budget_seconds
    return lda.fit_topic_model(blocks, dataset.words, settings.topics.count, seed, seconds)
