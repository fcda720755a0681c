"""Train the line classifier on corpus sentences and titles, and on lines that a grammar writes."""

import argparse
import json
import lzma
import random
import re
import tomllib
from collections import Counter
from itertools import accumulate, batched, islice
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from gistmill.document.line_classifier import LABELS, WEIGHTS_PATH, extract_features
from gistmill.text.lexicon import FUNCTION_WORDS

CORPORA = ("wikinews", "congress_press", "arxiv")
ROW_COUNT = 12_000
EXAMPLE_COUNTS = {
    "prose": 60_000,
    "heading": 18_000,
    "metadata": 40_000,
    "credit": 8_000,
    "caption": 40_000,
}
CORPUS_PROSE_COUNT = 90_000
VOCABULARY_SIZE = 2_500
MIN_FEATURE_COUNT = 30
HIDDEN_SIZE = 16
EPOCH_COUNT = 7
BATCH_SIZE = 256
WORD_DROPOUT = 0.15
FOREIGN_SHARE = 0.15
"""The share of examples whose words are replaced, so that other languages are read by shape."""

type Grammar = dict[str, list[str]]


def read_rows(data_directory: Path, corpus: str, row_count: int) -> list[dict[str, str]]:
    with lzma.open(data_directory / corpus / "train.jsonl.xz", "rt", encoding="utf-8") as file:
        return [json.loads(row) for row in islice(file, row_count)]


def split_sentences(text: str) -> list[str]:
    return re.split(r"(?<=[a-z]{4}[.?!]) (?=[A-Z\"])|(?<= \.) ", text)


def mine_rules(data_directory: Path) -> Grammar:
    """Return the grammar's rules that come from the corpora."""
    rows = {corpus: read_rows(data_directory, corpus, ROW_COUNT) for corpus in CORPORA}
    documents = [row["document"] for corpus in CORPORA for row in rows[corpus]]
    titles = [row["summary"] for corpus in ("wikinews", *CORPORA) for row in rows[corpus]]
    news = " ".join(row["document"] for row in rows["wikinews"])
    sentences = [s for text in documents for s in split_sentences(text) if 8 < len(s) < 400]
    sentences += [s for s in split_sentences(news) if 8 < len(s) < 400]
    tokenised = [
        sentence
        for row in read_rows(data_directory, "cnndm", 2_000)
        for sentence in split_sentences(row["document"])
        if 8 < len(sentence) < 400 and sentence.endswith(".")
    ]
    untokenised = [re.sub(r" (?=[.,:;?!]|'s|n't)", "", s).capitalize() for s in tokenised]
    word_counts = Counter(re.findall(r"\b[a-z]{3,}\b", " ".join(documents)))
    names = re.findall(r"(?<=[a-z,] )([A-Z][a-z]+) ([A-Z][a-z]+)(?=,| [a-z])", news)
    names = [name for name in names if all(word_counts[part.lower()] < 3 for part in name)]
    phrases = re.findall(
        r"\b(?:the|a|of) ((?:[a-z]{4,} ){1,3})(?:of|in|to|is|for)\b", " ".join(documents)
    )
    # The word after a headline's subject is a verb in the present tense, if it has an -ing form.
    verbs = re.findall(r"^(?:[A-Z]\w+ )+([a-z]{3,})s ", "\n".join(titles), re.MULTILINE)
    verbs = sorted({verb for verb in verbs if word_counts[f"{verb.removesuffix('e')}ing"] >= 5})
    return {
        "verb": verbs,
        "place_phrase": re.findall(
            r"\b(?:in|at|near|on|outside|across|through|over) (?:the|a) "
            r"(?:[a-z]+ )?[a-z]+(?: of the [a-z]+)?(?=[,.]| in )",
            news,
        ),
        "full_name": sorted({" ".join(name) for name in names}),
        "proper": sorted({part for name in names for part in name}),
        "noun_phrase": re.findall(
            r"\b(?:the|a|an|his|their) (?:[a-z]+ )?[a-z]+(?=[,.]| of| in )", news
        ),
        "sentence": sentences + untokenised,
        "tokenised_sentence": tokenised,
        "short_sentence": [s for s in sentences + untokenised if len(s) < 60 and s[0].isalpha()],
        "sentence_continuation": [
            s[0].lower() + s[1:] for s in sentences if s.startswith(("The ", "A "))
        ],
        "clause": [s[:-1] for s in sentences + untokenised if 40 < len(s) < 180 and s[-1] == "."],
        "title": titles,
        "phrase": [case(p.strip()) for p in phrases for case in (str.capitalize, str.title)],
        "word": [word for word, _ in word_counts.most_common(12_000)[100:]],
        "capitalized_word": [word.title() for word, _ in word_counts.most_common(12_000)[500:]],
        "number": [str(int(1.01**power)) for power in range(1_000)],
    }


def read_grammar() -> Grammar:
    rules = tomllib.loads(Path(__file__).with_name("line_grammar.toml").read_text("utf-8"))
    return {name: re.split(r" ; |\n", rule.strip("\n")) for name, rule in rules.items()}


def expand_rule(name: str, grammar: Grammar, mined: Grammar) -> str:
    if name in mined:
        return random.choice(mined[name])
    alternative = random.choice(grammar[name])
    return re.sub(r"\{(\w+)\}", lambda match: expand_rule(match[1], grammar, mined), alternative)


def sample_corpus_prose(mined: Grammar) -> str:
    """Return sentences as they are, without final punctuation, or cut as a wrapped line is."""
    rule = random.choices(["sentence", "short_sentence", "tokenised_sentence"], [15, 4, 1])[0]
    text = random.choice(mined[rule])
    match random.randrange(10):
        case 0 | 1:
            return f"{text} {random.choice(mined[rule])}"
        case 2 | 3 | 6:
            return text.rstrip(". ")
        case 4:
            return " ".join(text.split()[: random.randint(9, 26)])
        case 5 if random.random() < 0.3:
            return re.sub(r"[^\w ]", "", text.lower())
    return text


def replace_words(text: str, function_words: list[str]) -> str:
    """Return `text` in an unknown language: cased like English or German, or uncased.

    Short words become `function_words`, some of which also occur in foreign bylines and dates.
    """
    style = random.choice(["plain", "plain", "nouns", "nouns", "uncased"])

    def replace_word(match: re.Match[str]) -> str:
        word = match[0]
        if style == "uncased":
            return "ש" * len(word)
        if word.lower() in FUNCTION_WORDS and function_words and random.random() < 0.7:
            replacement = random.choice(function_words)
            return replacement if word.islower() else replacement.capitalize()
        is_noun = style == "nouns" and len(word) > 4 and random.random() < 0.6
        letter = "Ж" if word.isupper() else "ж"
        return ("Ж" if word[0].isupper() or is_noun else "ж") + letter * (len(word) - 1)

    return re.sub(r"[^\W\d_]+", replace_word, text)


def generate_examples(mined: Grammar) -> list[tuple[str, str]]:
    """Return (text, label) pairs."""
    grammar = read_grammar()
    examples = [(sample_corpus_prose(mined), "prose") for _ in range(CORPUS_PROSE_COUNT)]
    for label, count in EXAMPLE_COUNTS.items():
        examples += [(expand_rule(label, grammar, mined), label) for _ in range(count)]
    augmented = []
    for text, label in examples:
        # Without its words, only a credit tells a caption from prose, and no sentence is metadata.
        is_readable_by_shape = {
            "caption": re.search(r"/|©|\. .*:", text[-50:]),
            "metadata": not text.endswith((".", "!")),
            "heading": len(text) < 80,
        }.get(label, True)
        if random.random() < FOREIGN_SHARE and is_readable_by_shape:
            text = replace_words(text, random.choice([[], *[grammar["foreign_word"]] * 3]))
        elif random.random() < (0.01 if label in ("prose", "caption") else 0.07):
            text = text.upper()
        if text := " ".join(text.split()):
            augmented.append((text, label))
    return augmented


def select_vocabulary(examples: list[tuple[str, str]]) -> set[str]:
    """Return the word features of the most frequent tokens, and of every word of the grammar."""
    counts = Counter(
        word for text, _ in examples for word in re.findall(r"[a-z]+|[^\w\s]", text.lower())
    )
    rules = " ".join(rule for rules in read_grammar().values() for rule in rules).lower()
    words = {word for word, _ in counts.most_common(VOCABULARY_SIZE)}
    return {f"w{word}" for word in words | set(re.findall(r"[^\W\d_]+", rules)) | {"?"}}


def train_network(
    rows: list[tuple[list[int], int]], is_word_feature: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the embeddings and output weights fitted to (feature indexes, label index) `rows`."""
    embeddings = torch.nn.EmbeddingBag(len(is_word_feature), HIDDEN_SIZE, mode="sum")
    output = torch.nn.Linear(HIDDEN_SIZE, len(LABELS), bias=False)
    torch.nn.init.normal_(embeddings.weight, std=0.02)
    optimizer = torch.optim.AdamW([embeddings.weight, output.weight], weight_decay=0.1)
    step_count = EPOCH_COUNT * -(-len(rows) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.006, total_steps=step_count)
    for epoch in range(EPOCH_COUNT):
        random.shuffle(rows)
        losses = []
        for batch in batched(rows, BATCH_SIZE, strict=False):
            indexes = torch.from_numpy(np.concatenate([row for row, _ in batch]))
            offsets = torch.tensor([0, *accumulate(len(row) for row, _ in batch[:-1])])
            dropout = torch.where(is_word_feature[indexes], WORD_DROPOUT, WORD_DROPOUT / 3)
            is_kept = (torch.rand(len(indexes)) > dropout).float()
            logits = output(embeddings(indexes, offsets, is_kept).relu())
            logits = torch.nn.functional.pad(logits, (0, 1))  # Prose is last, with logit 0.
            loss = torch.nn.functional.cross_entropy(
                logits, torch.tensor([label for _, label in batch])
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}")
    return embeddings.weight.detach(), output.weight.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help=f"holds cnndm, {', '.join(CORPORA)}")
    random.seed(0)
    torch.manual_seed(0)
    examples = generate_examples(mine_rules(parser.parse_args().data_directory))
    vocabulary = select_vocabulary(examples)
    feature_sets = [sorted(set(extract_features(text, vocabulary))) for text, _ in examples]
    counts = Counter(feature for features in feature_sets for feature in features)
    features = sorted(
        vocabulary
        | {
            feature
            for feature, count in counts.items()
            if count >= MIN_FEATURE_COUNT
            and (feature[0] != "w" or feature.split()[0] in vocabulary)
        }
    )
    feature_indexes = {feature: index for index, feature in enumerate(features)}
    rows = [
        (
            np.array([feature_indexes[f] for f in row if f in feature_indexes]),
            (*LABELS, "prose").index(label),
        )
        for row, (_, label) in zip(feature_sets, examples, strict=True)
    ]
    embeddings, output_weights = train_network(rows, torch.tensor([f[0] == "w" for f in features]))
    arrays = {
        "features": np.frombuffer(json.dumps(features, separators=(",", ":")).encode(), np.uint8),
        "embeddings": embeddings.half().numpy(),
        "output_weights": output_weights.numpy(),
    }
    safetensors.numpy.save_file(arrays, WEIGHTS_PATH)
    WEIGHTS_PATH.chmod(0o644)
    print(f"{len(features):,} features, {WEIGHTS_PATH.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
