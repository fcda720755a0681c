"""The student before training: MiniLM's encoder and vocabulary, and topics of the articles."""

import string
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from corpora import read_split
from huggingface_hub import snapshot_download
from records import Article, Statement, read_records

from gistmill.config.presets import STUDENT
from gistmill.config.transformer import TransformerConfig, TransformerStackConfig
from gistmill.export.onnx_export import export_graphs
from gistmill.knowledge import lda
from gistmill.knowledge.concepts import ConceptTable, Links
from gistmill.network.summarizer import Summarizer, create_network
from gistmill.preprocessing.features import pad_rows
from gistmill.storage.format_v1 import LengthStatistics, PretrainedSource
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.storage.model_directory import write_model
from gistmill.text.casing import CaseCounter
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.vocabulary import BREAK_WORD, END_WORD, Vocabulary
from gistmill.text.wordpiece import JOINER, WordPieceSplitter
from gistmill.text.words import UNKNOWN
from gistmill.training.initialization import initialize_topic_tables

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CASED_CORPORA = "wikinews", "congress_press", "arxiv", "us_bills"
TOPIC_ARTICLE_COUNT = 6000
ARCHITECTURE = TransformerConfig(
    architecture="student",
    size=384,
    encoder=TransformerStackConfig(6, 12, 32, 1536, 512),
    decoder=TransformerStackConfig(2, 12, 32, 1536, 256),
    epsilon=1e-12,
    embedding_rms=0.05,
)
LAYER_NAMES = {
    "own.query": "attention.self.query",
    "own.key": "attention.self.key",
    "own.value": "attention.self.value",
    "own.out": "attention.output.dense",
    "own.norm": "attention.output.LayerNorm",
    "feed.up": "intermediate.dense",
    "feed.down": "output.dense",
    "feed.norm": "output.LayerNorm",
}
HEADLINE_LENGTHS = LengthStatistics(6, [12.0, 20.0, 31.0, 52.0], [9.0, 13.0, 14.5, 15.5])
"""In tokens, as in the stored headlines."""


def map_pieces(bert_tokens: list[str]) -> dict[str, list[str]]:
    """Map each of our pieces to the BERT tokens whose embeddings initialize it."""
    pieces = {
        token.replace("##", JOINER): [token]
        for token in bert_tokens
        if (token.isascii() and token.removeprefix("##").isalnum())
        or (len(token) == 1 and not token.isalpha())
    }
    for mark in string.punctuation:
        variants = mark, JOINER + mark, mark + JOINER, JOINER + mark + JOINER
        pieces |= {variant: [mark] for variant in variants}
    pieces |= {f"'{clitic}": ["'", clitic] for clitic in ("s", "re", "ve", "ll", "d", "m")}
    pieces |= {"n't": ["not"], "--": ["—"], "...": ["..."], "#": ["£"]}
    return pieces | {UNKNOWN: ["[UNK]"], END_WORD: ["[SEP]"], BREAK_WORD: ["[SEP]", "."]}


def build_vocabulary(pieces: list[str], data: Path, work: Path) -> Vocabulary:
    """Rank `pieces` by use in summaries. A word that no cased corpus has counts as a name."""
    splitter, counts, cases = WordPieceSplitter(set(pieces)), Counter[str](), CaseCounter()
    for statement in read_records(work, "unscored-*", Statement):
        counts.update(splitter.split_words(statement.text.split()))
    for corpus in CASED_CORPORA:
        for row in read_split(data, corpus):
            cases.add_text(row.document)
    names = {p: p.title() for p in pieces if p.isalpha() and p not in FUNCTION_WORDS}
    ranked = sorted(pieces, key=lambda piece: -counts[piece])
    return Vocabulary.build(ranked, names | cases.compute_usual_forms())


@torch.no_grad()
def load_encoder(
    network: Summarizer, bert: dict[str, torch.Tensor], table: torch.Tensor, prefix: torch.Tensor
) -> None:
    """Copy `bert` into the encoder, and its first layers into the decoder."""
    weights = network.state_dict()
    for name, value in weights.items():
        if (".cross." in name or ".selector.context.layers." in name) and ".norm." not in name:
            value.normal_(0, 0.02 * name.endswith("weight") + 1e-9)
    positions = bert["embeddings.position_embeddings.weight"]
    positions = positions + bert["embeddings.token_type_embeddings.weight"][0]
    for stack, config in (("encoder", ARCHITECTURE.encoder), ("decoder", ARCHITECTURE.decoder)):
        weights[f"backbone.{stack}.positions"].copy_(positions[: config.positions])
        for kind in ("weight", "bias"):
            weights[f"backbone.{stack}.norm.{kind}"].copy_(bert[f"embeddings.LayerNorm.{kind}"])
            for layer in range(config.layers):
                for name, bert_name in LAYER_NAMES.items():
                    value = bert[f"encoder.layer.{layer}.{bert_name}.{kind}"]
                    weights[f"backbone.{stack}.layers.{layer}.{name}.{kind}"].copy_(value)
    weights["tables.embedding"].copy_(table)
    weights["tables.bias"].copy_(-torch.arange(len(table)).add(10).log() + 6)
    weights["backbone.prefix"].copy_(prefix)
    weights["backbone.styles"].normal_(0, 0.02)
    weights["heads.verifier.features.weight"].normal_(0, 0.02)
    weights["backbone.trail.steer.bias"][0] = 0.75
    for source in ("concept", "topic"):
        weights[f"mixture.gates.{source}.weight"].mul_(0.1)
        weights[f"mixture.gates.{source}.bias"].fill_(-1)


def write_initial_model(data: Path, work: Path, output_directory: Path) -> None:
    """Write the untrained student into `output_directory`."""
    torch.manual_seed(0)
    source = Path(snapshot_download(ENCODER, allow_patterns=["vocab.txt", "model.safetensors"]))
    bert = safetensors.torch.load_file(source / "model.safetensors")
    tokens = (source / "vocab.txt").read_text(encoding="utf-8").split("\n")[:-1]
    rows = dict(zip(tokens, bert["embeddings.word_embeddings.weight"], strict=True))
    pieces = map_pieces(tokens)
    vocabulary = build_vocabulary(list(pieces), data, work)
    table = torch.stack([sum(map(rows.get, pieces[p])) / len(pieces[p]) for p in vocabulary.words])
    is_added = torch.tensor([p.replace(JOINER, "##") not in rows for p in vocabulary.words])
    table += 0.02 * is_added[:, None] * torch.randn_like(table)

    articles, split_words = (
        list(read_records(work, "articles*", Article)),
        WordPieceSplitter(vocabulary.ids).split_words,
    )
    sample = np.random.default_rng(0).choice(len(articles), TOPIC_ARTICLE_COUNT, replace=False)
    texts = (split_words(" ".join(articles[index].sentences).split()) for index in sample)
    ids = [[vocabulary.ids.get(piece, 0) for piece in text][:300] for text in texts]
    topics = lda.fit_topic_model(
        [pad_rows(ids, 300, -1)], vocabulary.words, STUDENT.topics.count, 0, 600
    )
    config = ModelConfig(
        settings=STUDENT.apply_overrides({"strategy": "headline"}),
        lengths=HEADLINE_LENGTHS,
        vocabulary=vocabulary,
        concepts=ConceptTable.from_links([UNKNOWN], Links.concatenate([]), 3),
        topics=topics,
        has_word_pieces=True,
        transformer=ARCHITECTURE,
        pretrained=PretrainedSource(ENCODER, "bert", source.name),
    )
    network = create_network(config)
    load_encoder(network, bert, table, torch.stack([rows["[CLS]"], rows["[SEP]"]]))
    with torch.no_grad():
        initialize_topic_tables(network, config, topics)
    graphs = export_graphs(network, config.shortlist_size)
    output_directory.mkdir(parents=True, exist_ok=True)
    write_model(output_directory, StoredModel(config, graphs, network.export_weights()))
