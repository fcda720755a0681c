"""Train the sentence scorer of `gistmill.preprocessing.salience`, on oracle labels.

    python recipes/salience.py DATA CNNDM QMSUM

DATA has the corpora `us_bills` and `arxiv_tldr`, CNNDM is a file of uncut CNN/DailyMail training
pairs, and QMSUM is that repository's `data/ALL/train`. It takes about 3 minutes on one core.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import batched, chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn import functional

from gistmill.arrays import Floats
from gistmill.corpus.pairs import read_pairs
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.metrics.oracle import compute_sentence_labels
from gistmill.preprocessing.salience import (
    WEIGHTS_PATH,
    Lexicon,
    compute_features,
    compute_term_weights,
)
from gistmill.preprocessing.sentence_table import SentenceTable, split_words
from gistmill.text.identifiers import is_identifier

NEWS_COUNT, BILL_COUNT, ABSTRACT_COUNT = 5000, 3000, 4000
LEXICON_SIZE, EMBEDDING_SIZE, HIDDEN_SIZE = 8000, 12, 48
EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE = 4, 24, 0.006
WORD_DROPOUT, FOREIGN_FRACTION = 0.25, 0.1
"""`FOREIGN_FRACTION` of the documents hide their words, as one in another language does."""
REFERENCE_TOKENS_PER_SENTENCE = 25

type LabelledTable = tuple[SentenceTable, Floats]


class Example(NamedTuple):
    word_ids: Tensor
    token_counts: Tensor
    features: Tensor
    labels: Tensor


def label_document(text: str, summary: str, format_name: str = "text") -> LabelledTable:
    table, reference = SentenceTable(Content(parse_text(text, format_name))), split_words(summary)
    sentence_count = int(np.clip(round(len(reference) / REFERENCE_TOKENS_PER_SENTENCE), 2, 6))
    return table, compute_sentence_labels(table.sentences, reference, sentence_count)


def label_pairs(path: Path, count: int) -> Iterator[LabelledTable]:
    return (label_document(p.document, p.summary) for p in islice(read_pairs(path), count))


def label_meetings(directory: Path) -> Iterator[LabelledTable]:
    """Yield each meeting against all its answers, and the span of each query against its own."""
    for path in sorted(directory.glob("*.json")):
        meeting = json.loads(path.read_bytes())
        turns = [
            f"{turn['speaker'].split(' (')[0]}: {re.sub(r'{\w+}', '', turn['content'])}"
            for turn in meeting["meeting_transcripts"]
        ]
        table = SentenceTable(Content(parse_text("\n".join(turns), "transcript")))
        queries = meeting["general_query_list"] + meeting["specific_query_list"]
        answers = (split_words(query["answer"]) for query in queries)
        yield table, np.max([compute_sentence_labels(table.sentences, a) for a in answers], 0)
        for query in meeting["specific_query_list"]:
            spans = (turns[int(a) : int(b) + 1] for a, b in query["relevant_text_span"])
            yield label_document("\n".join(chain(*spans)), query["answer"], "transcript")


def build_example(table: SentenceTable, labels: Floats, lexicon: Lexicon) -> Example:
    features = compute_features(table, compute_term_weights(table, lexicon))
    word_ids = lexicon.find_ids(table.vocabulary)[table.word_ids]
    arrays = word_ids, table.token_counts, features, labels.astype(np.float32)
    return Example(*map(torch.from_numpy, arrays))


class Scorer(nn.Module):
    """The network of `score_salience`. Parameter names are the stored names."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()

        def create_parameter(scale: float, *shape: int) -> nn.Parameter:
            return nn.Parameter(scale * torch.randn(shape))

        self.embeddings = create_parameter(0.01, LEXICON_SIZE + 1, EMBEDDING_SIZE)
        self.openers = create_parameter(0.01, LEXICON_SIZE + 1, EMBEDDING_SIZE // 3)
        self.context = create_parameter(0.1, HIDDEN_SIZE, 3 * EMBEDDING_SIZE + EMBEDDING_SIZE // 3)
        self.features = create_parameter(0.3, HIDDEN_SIZE, feature_count)
        self.bias = create_parameter(0.1, HIDDEN_SIZE)
        self.output = create_parameter(0.1, HIDDEN_SIZE)
        self.output_bias = nn.Parameter(torch.tensor([-2.0]))

    def compute_loss(self, examples: tuple[Example, ...]) -> Tensor:
        """Return the cross-entropy. A document weighs as the square root of its sentence count."""
        word_ids, counts, features, labels = map(torch.cat, zip(*examples, strict=True))
        sizes = torch.tensor([len(example.labels) for example in examples])
        offsets, scales = counts.cumsum(0) - counts, torch.ones(len(word_ids))
        scales = functional.dropout(scales, WORD_DROPOUT)
        bags = functional.embedding_bag(
            word_ids, self.embeddings, offsets, mode="sum", per_sample_weights=scales
        )
        parts = (bags / counts.sqrt()[:, None]).split(sizes.tolist())
        previous = torch.cat([functional.pad(part, (0, 0, 1, 0))[:-1] for part in parts])
        means = torch.cat([part.mean(0).expand_as(part) for part in parts])
        openers = functional.dropout1d(self.openers[word_ids[offsets]], WORD_DROPOUT)
        context = torch.cat([torch.cat(parts), previous, openers, means], 1) @ self.context.T
        has_words = (torch.rand(len(sizes)) > FOREIGN_FRACTION).repeat_interleave(sizes)
        hidden = features @ self.features.T + self.bias + context * has_words[:, None]
        weights = sizes.rsqrt().repeat_interleave(sizes)
        logits = hidden.relu() @ self.output + self.output_bias
        return functional.binary_cross_entropy_with_logits(logits, labels, weights / weights.mean())


def train_scorer(examples: list[Example]) -> Scorer:
    torch.manual_seed(0)
    scorer, rng = Scorer(examples[0].features.shape[1]), random.Random(0)
    tables = [scorer.embeddings, scorer.openers]
    layers = [p for p in scorer.parameters() if all(p is not table for table in tables)]
    groups = [{"params": tables, "weight_decay": 0.5, "eps": 1e-4}, {"params": layers}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE)
    step_count = EPOCH_COUNT * -(-len(examples) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, step_count)
    for epoch in range(EPOCH_COUNT):
        losses = []
        for batch in batched(rng.sample(examples, len(examples)), BATCH_SIZE, strict=False):
            optimizer.zero_grad()
            (loss := scorer.compute_loss(batch)).backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}")
    return scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "cnndm", "qmsum"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    corpora = [
        label_pairs(args.cnndm, NEWS_COUNT),
        label_pairs(args.data / "us_bills/train.jsonl.xz", BILL_COUNT),
        label_pairs(args.data / "arxiv_tldr/train.jsonl.xz", ABSTRACT_COUNT),
        label_meetings(args.qmsum),
    ]
    tables = [(table, labels) for table, labels in chain(*corpora) if len(table) > 1]
    counts = Counter(word for table, _ in tables for word in table.vocabulary)
    words = [word for word, _ in counts.most_common() if not is_identifier(word)][:LEXICON_SIZE]
    lexicon = Lexicon(words)
    scorer = train_scorer([build_example(table, labels, lexicon) for table, labels in tables])
    arrays = {name: value.half().numpy() for name, value in scorer.state_dict().items()}
    arrays["words"] = np.frombuffer(json.dumps(words, separators=(",", ":")).encode(), np.uint8)
    safetensors.numpy.save_file(arrays, WEIGHTS_PATH)


if __name__ == "__main__":
    main()
