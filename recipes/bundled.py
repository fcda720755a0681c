"""Train a bundled LSTM from scratch, and write it into the package.

DATA contains a directory per corpus. CNNDM is the full training split of CNN/DailyMail.
`docs/bundled-models.md` says where the corpora come from.
"""

import argparse
import re
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
from msgspec import structs

import gistmill
from gistmill import Model
from gistmill.config.presets import PRESETS
from gistmill.corpus.pairs import read_pairs
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.export.onnx_export import export_graphs
from gistmill.faithfulness.checker import SourceSentences
from gistmill.faithfulness.rules import WordOrderChecker
from gistmill.knowledge.concepts import ConceptTable
from gistmill.network.summarizer import create_network
from gistmill.preprocessing.selection import select_lead
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.storage.model_directory import BUNDLED_DIRECTORY, read_model, write_model
from gistmill.text.alignment import Aligner
from gistmill.text.casing import CaseCounter
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import tokenize_words
from headline_mining import label_leads, mine_headlines
from papers import NO_EARLY_STOPPING, compute_recall_reward, get_split_path, train_cnndm

CASED_CORPORA = ["wikinews", "congress_press", "arxiv", "us_bills"]
ABSTRACT_COUNT, LEAD_COUNT = 15_000, 20_000
SHORT_TITLE = re.compile(r'cited as the "([^"]+)"')
TARGET_LENGTH, MAX_LEAD_LENGTH = 72, 400
"""In characters."""
UNFAITHFUL_REWARD_FACTOR = 0.5
GUARDS = {"article": "clauses", "headline": "words"}


def train_headline(data: Path, full_corpus: Path, work: Path) -> Model:
    corpora = [get_split_path(data, name) for name in ["wikinews"] * 3 + ["congress_press"] * 2]
    abstracts = (
        pair[:2] for pair in islice(read_pairs(get_split_path(data, "arxiv")), ABSTRACT_COUNT)
    )
    settings = NO_EARLY_STOPPING | {"batch_size": 128, "dropout": 0.1, "shortlist": 1000}
    pairs = chain(corpora, abstracts, mine_headlines(full_corpus))
    valid = get_split_path(data, "wikinews", "valid")
    model = gistmill.train(
        pairs, work / "headline-1", valid=valid, preset="headline", settings=settings, steps=5500
    )
    labels = list(label_leads(full_corpus, LEAD_COUNT, work / "label-cache"))
    return fine_tune_headline(model, labels, data, work)


@lru_cache(maxsize=1000)
def create_checker(document: str) -> WordOrderChecker:
    """Return the checker of `guard=words` for `document`."""
    passage = select_lead(Content(parse_text(document)), len(document))
    aligner = Aligner(passage, Vocabulary.build([], {}))
    return WordOrderChecker(SourceSentences(aligner))


def is_faithful(document: str, headline: str) -> bool:
    return create_checker(document).is_faithful(tokenize_words(headline).words)


def compute_faithful_recall(
    summaries: list[str], references: list[str], texts: list[str]
) -> list[float]:
    """Return recall, penalized if the guard rejects the headline, so that few need repair.

    Ending early is the easiest way to pass the guard, so a lead's short headline is penalized too.
    """
    recalls = compute_recall_reward((0.5, 0.15, 0.35), summaries, references, texts)
    rewards = []
    for recall, summary, text in zip(recalls, summaries, texts, strict=True):
        length_factor = min(1, len(summary) / TARGET_LENGTH) if len(text) < MAX_LEAD_LENGTH else 1
        rewards.append(
            recall * length_factor * (1 if is_faithful(text, summary) else UNFAITHFUL_REWARD_FACTOR)
        )
    return rewards


def extract_bill_titles(data: Path) -> list[tuple[str, str]]:
    bills = (pair.document for pair in read_pairs(get_split_path(data, "us_bills")))
    return [(bill, match[1]) for bill in bills if (match := SHORT_TITLE.search(bill, 0, 400))]


def fine_tune_headline(model: Model, leads: list[tuple[str, str]], data: Path, work: Path) -> Model:
    """Mined headlines keep titles and dates, which newswire headlines drop."""

    def read_first_pairs(corpus: str, count: int) -> list[tuple[str, str]]:
        return [pair[:2] for pair in islice(read_pairs(get_split_path(data, corpus)), count)]

    others = (
        read_first_pairs("wikinews", 8000)
        + read_first_pairs("congress_press", 1500)
        + read_first_pairs("arxiv", 1500)
    )
    leads, others = list(dict.fromkeys(leads)), others + extract_bill_titles(data)[:300]
    settings = {"learning_rate": 0.003, "dropout": 0.25, "warmup_steps": 20, "cooldown": 0.7}
    faithful = [pair for pair in leads + others if is_faithful(*pair)]
    pairs = leads + faithful
    model = gistmill.train(
        pairs, work / "headline-2", start_from=model, settings=settings, steps=500
    )
    settings = {"batch_size": 64, "dropout": 0.2, "length_ratio": 1.5, "shortlist": 100}
    settings |= {"learning_rate": 0.007, "reinforce.rate": 0.25}
    options = {"reward": compute_faithful_recall, "settings": settings, "steps": 2000}
    return gistmill.reinforce(model, leads + others, work / "headline-3", **options)


def mark_names_copy_only(model: StoredModel, data: Path) -> StoredModel:
    """Make names copy-only. CNN/DailyMail is lower-cased, so `CASED_CORPORA` identify them.

    A word that those corpora lack counts as a name.
    """
    counter, original = CaseCounter(), model.config.vocabulary
    for pair in read_pairs([get_split_path(data, name) for name in CASED_CORPORA]):
        counter.add_text(pair.document)
    unseen = {w: w.title() for w in original.words if w[0].isalpha() and w not in FUNCTION_WORDS}
    vocabulary = Vocabulary.build(original.words, unseen | counter.compute_usual_forms())
    rows = [original.ids[word] for word in vocabulary.words]
    weights = {k: v[rows] if k.startswith("tables.") else v for k, v in model.weights.items()}
    return model._replace(config=replace(model.config, vocabulary=vocabulary), weights=weights)


def prune_concepts(config: ModelConfig) -> ModelConfig:
    """Remove the concepts that can't be generated, so that the table loads faster."""
    table, vocabulary = config.concepts, config.vocabulary
    assert table is not None
    links = table.to_links({word: index for index, word in enumerate(table.words)})
    ids = np.array([vocabulary.ids.get(word, 0) for word in table.words])
    is_generatable = (ids > 0) & (ids < vocabulary.generatable_count)
    links = links.select(is_generatable[links.concepts])
    return replace(
        config, concepts=ConceptTable.from_links(table.words, links, table.weights.shape[1])
    )


def write_bundled_model(name: str, model_directory: Path, data: Path) -> None:
    """Write the model in `model_directory` into the package as `name` with `-fast`."""
    model = mark_names_copy_only(read_model(model_directory), data)
    config = prune_concepts(model.config)
    # Fine-tuning inherits the settings, so they are reset to the preset's, with the same target
    # length. These guards reject most novel words, so a small shortlist costs no quality.
    settings = PRESETS[name].apply_overrides({"shortlist": 100, "guard": GUARDS[name]})
    factor = config.settings.length_ratio / settings.length_ratio
    summary_lengths = [factor * length for length in config.lengths.summary_lengths]
    lengths = structs.replace(config.lengths, summary_lengths=summary_lengths)
    config = replace(config, settings=settings, lengths=lengths)
    graphs = export_graphs(create_network(config), config.shortlist_size)
    write_model(BUNDLED_DIRECTORY / f"{name}-fast", StoredModel(config, graphs, model.weights))


def main() -> None:
    recipes = {"article": train_cnndm, "headline": train_headline}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=recipes)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("cnndm", type=Path, metavar="CNNDM")
    parser.add_argument("--work", type=Path, required=True, help="a directory for the runs")
    args = parser.parse_args()
    write_bundled_model(
        args.name, recipes[args.name](args.data, args.cnndm, args.work).directory, args.data
    )


if __name__ == "__main__":
    main()
