"""Learn the lexicon and the boundary scorer of `gistmill.document.boundary_model`.

The lexicon comes from the letter case of words in raw text. The scorer is a multilayer perceptron
over the words around a position, trained on news and meetings with punctuation and case removed.
"""

import argparse
import json
import re
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import sentencex
import torch
from safetensors.torch import save_file
from torch import nn

from gistmill.corpus.pairs import read_pairs
from gistmill.document import boundary_model
from gistmill.document.boundary_model import CONTEXT_WORDS, normalize_word

VOCABULARY_SIZE, EMBEDDING_SIZE, HIDDEN_SIZE = 10_000, 16, 64
EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE = 6, 2048, 0.01
NEGATIVE_SAMPLE_RATE = 0.15
MIN_WORD_COUNT, MIN_STARTER_COUNT, MIN_PREFIX_COUNT = 6, 100, 20
MIN_LOWER_CASE_SHARE = 0.6
MAX_AFTER_ABBREVIATION_RATIO = 0.15
MAX_PREFIX_END_RATE, MAX_PREFIX_END_COUNT = 0.01, 10
ABBREVIATION = re.compile(r"(?:[A-Za-z]\.){2,}|[A-Z][a-z]{0,3}\.")
SEPARATED_CLITIC = re.compile(r" (?=n't\b|'(?:s|re|ve|ll|d|m)\b)")


def read_documents(data_directory: Path, *corpora: str) -> Iterator[str]:
    for corpus in corpora:
        yield from (
            pair.document for pair in read_pairs(data_directory / corpus / "train.jsonl.xz")
        )


def read_meetings(qmsum_directory: Path, split: str) -> Iterator[str]:
    """Yield the turns of at least 20 words, without annotations such as "{disfmarker}"."""
    for domain in ("Academic", "Committee"):
        path = qmsum_directory / "data" / domain / "jsonl" / f"{split}.jsonl"
        for line in path.read_text(encoding="utf-8").splitlines():
            turns = (turn["content"] for turn in json.loads(line)["meeting_transcripts"])
            yield from (re.sub(r"\{\w+\}", "", turn) for turn in turns if len(turn.split()) >= 20)


def count_word_contexts(documents: Iterable[str]) -> dict[str, Counter[str]]:
    """Count each word by its case and by the kind of token that precedes it."""
    counts = {name: Counter() for name in ("lower", "capitalized", "start", "after_abbreviation")}
    for document in documents:
        for previous, token in pairwise(document.split()):
            word = normalize_word(token)
            if not word.isalpha():
                continue
            if previous[-1].isalpha():
                counts["lower" if token.islower() else "capitalized"][word] += 1
            elif token[0].isupper() and ABBREVIATION.fullmatch(previous):
                counts["after_abbreviation"][word] += 1
            elif token[0].isupper() and previous[-1] == ".":
                counts["start"][word] += 1
    return counts


def find_prefixes(documents: Iterable[str], starters: set[str]) -> set[str]:
    """Return the abbreviations that seldom end a sentence or a name.

    The evidence of an end is a following word of `starters`, or a comma as in "Jr.,".
    """
    totals, with_period, ends = Counter(), Counter(), Counter()
    for document in documents:
        for token, following in pairwise(document.split()):
            word = normalize_word(token)
            totals[word] += 1
            if token.endswith((".", ".,")) and word.replace(".", "").isalpha():
                with_period[word] += 1
                if token.endswith(","):
                    ends[word] += not token.islower()
                else:
                    ends[word] += following.istitle() and normalize_word(following) in starters
    return {
        word
        for word, count in with_period.items()
        if count >= max(MIN_PREFIX_COUNT, 0.3 * totals[word])
        and ends[word] <= min(MAX_PREFIX_END_RATE * count + 1, MAX_PREFIX_END_COUNT)
    }


def build_lexicon(documents: list[str]) -> dict[str, set[str]]:
    counts = count_word_contexts(documents)

    def is_name_part(word: str) -> bool:
        """Whether `word` follows abbreviations too often, as "Government" follows "U.S."."""
        limit = MAX_AFTER_ABBREVIATION_RATIO * counts["start"][word] + 1
        return counts["after_abbreviation"][word] > limit

    starters = {
        word
        for word, count in counts["start"].items()
        if count >= MIN_STARTER_COUNT and not is_name_part(word)
    }
    common_words = {
        word
        for word, count in counts["lower"].items()
        if count
        >= max(MIN_WORD_COUNT, MIN_LOWER_CASE_SHARE * (count + counts["capitalized"][word]))
        and not is_name_part(word)
    }
    prefixes = find_prefixes(documents, starters & common_words)
    return {"common_words": common_words, "sentence_starters": starters, "prefixes": prefixes}


def label_words(documents: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """Return the normalized words of `documents`, and whether each starts a sentence."""
    words, starts, interned = [], [], {}
    for document in documents:
        document = SEPARATED_CLITIC.sub("", document)
        is_tokenised = " . " in document
        for sentence in (
            re.split(r" [.?!] ", document) if is_tokenised else sentencex.segment("en", document)
        ):
            starts.append(len(words))
            normalized = map(normalize_word, sentence.split())
            words += (interned.setdefault(word, word) for word in normalized if word[:1].isalnum())
    labels = np.zeros(len(words) + 1, bool)
    labels[starts] = True
    return words, labels[:-1]


def train_scorer(contexts: np.ndarray, labels: np.ndarray) -> nn.Module:
    torch.manual_seed(0)
    generator = np.random.default_rng(0)
    layers = OrderedDict(
        embedding=nn.Embedding(VOCABULARY_SIZE + 1, EMBEDDING_SIZE),
        flatten=nn.Flatten(),
        hidden=nn.Linear(2 * CONTEXT_WORDS * EMBEDDING_SIZE, HIDDEN_SIZE),
        activation=nn.ReLU(),
        output=nn.Linear(HIDDEN_SIZE, 1),
    )
    scorer = nn.Sequential(layers)
    nn.init.normal_(scorer.embedding.weight, std=0.1)
    optimizer = torch.optim.AdamW(scorer.parameters(), weight_decay=0.05, fused=True)
    for epoch in range(EPOCH_COUNT):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * 0.6**epoch
        is_sampled = labels | (generator.random(len(labels)) < NEGATIVE_SAMPLE_RATE)
        indices = generator.permutation(np.flatnonzero(is_sampled))
        for batch in np.array_split(indices, len(indices) // BATCH_SIZE):
            logits = scorer(torch.from_numpy(contexts[batch]))[:, 0]
            targets = torch.from_numpy(labels[batch]).float()
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch + 1}: last batch's loss {loss.item():.3f}", flush=True)
    return scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="holds a directory for each corpus")
    parser.add_argument("qmsum_directory", type=Path, help="a clone of Yale-LILY/QMSum")
    arguments = parser.parse_args()
    news = list(read_documents(arguments.data_directory, "wikinews", "congress_press"))
    meetings = list(read_meetings(arguments.qmsum_directory, "train"))
    lexicon = build_lexicon([*news, *meetings, *read_documents(arguments.data_directory, "arxiv")])
    articles = read_documents(arguments.data_directory, "cnndm")
    # Meetings are repeated, because the text that lacks punctuation is mostly speech.
    words, labels = label_words(chain(articles, news, meetings, meetings))
    vocabulary = [word for word, _ in Counter(words).most_common(VOCABULARY_SIZE)]
    contexts = boundary_model.encode_contexts(words, boundary_model.index_vocabulary(vocabulary))
    weights = train_scorer(contexts, labels).half().state_dict()
    save_file(weights, boundary_model.WEIGHTS_PATH)
    fields = {name: " ".join(sorted(entries)) for name, entries in lexicon.items()}
    fields["vocabulary"] = " ".join(vocabulary)
    boundary_model.LEXICON_PATH.write_text(json.dumps(fields, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
