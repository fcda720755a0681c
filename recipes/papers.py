"""Train the model behind a row of the results table from scratch, and score it on the test set.

DATA contains a directory per corpus. FULL_CORPUS is the full training split of WikiHow for
`wikihow`, and of CNN/DailyMail for the others. The same command resumes an interrupted run.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import gistmill
from gistmill import Model
from gistmill.corpus.pairs import Pairs
from gistmill.text.lexicon import DANGLING_WORDS
from headline_mining import mine_headlines

NO_EARLY_STOPPING = {"patience": 100}
DUC_LENGTH = 14
HEADLINE_SAMPLE_COUNT = 32


def get_split_path(data: Path, corpus: str, split_name: str = "train") -> Path:
    return data / corpus / f"{split_name}.jsonl.xz"


def reinforce_on_rouge(
    model: Model, corpus: str, data: Path, work: Path, **overrides: object
) -> Model:
    pairs, valid = get_split_path(data, corpus), get_split_path(data, corpus, "valid")
    output_directory, settings = work / f"{corpus}-2", overrides | {"batch_size": 16}
    return gistmill.reinforce(
        model, pairs, output_directory, valid=valid, settings=settings, steps=500
    )


def train_cnndm(data: Path, full_corpus: Path, work: Path) -> Model:
    """US bills add vocabulary and syntax that news lacks."""
    valid, settings = get_split_path(data, "cnndm", "valid"), NO_EARLY_STOPPING | {"batch_size": 32}
    pairs = [get_split_path(data, "us_bills"), full_corpus]
    model = gistmill.train(
        pairs, work / "cnndm-1", valid=valid, preset="article", settings=settings, steps=5000
    )
    return reinforce_on_rouge(model, "cnndm", data, work, guard="clauses", length_ratio=1.2)


def train_wikihow(data: Path, full_corpus: Path, work: Path) -> Model:
    valid = get_split_path(data, "wikihow", "valid")
    settings = NO_EARLY_STOPPING | {"batch_size": 32}
    model = gistmill.train(
        full_corpus,
        work / "wikihow-1",
        valid=valid,
        preset="article",
        settings=settings,
        steps=8000,
    )
    return reinforce_on_rouge(model, "wikihow", data, work)


def compute_recall_reward(
    rouge_weights: Sequence[float], summaries: list[str], references: list[str], _: list[str]
) -> list[float]:
    """Return 75-byte recall, penalized for repeats, a dangling last word and excess length."""
    recalls = gistmill.rouge(summaries, references, "duc2004").each[..., 0] @ rouge_weights / 100
    rewards = []
    for recall, text in zip(recalls, summaries, strict=True):
        words = text.split() or [","]
        prefixes = [word[:5] for word in words if len(word) > 3]
        error_count = len(prefixes) - len(set(prefixes)) + (words[-1] in DANGLING_WORDS)
        rewards.append(recall * 0.7**error_count * min(1, 85 / max(1, len(text))) ** 2)
    return rewards


def reinforce_on_recall(
    model: Model,
    pairs: Pairs,
    valid: Path,
    output_directory: Path,
    overrides: dict[str, object],
    rouge_weights: Sequence[float] = (0.4, 0.2, 0.4),
) -> Model:
    """Reinforce `model` on the recall of ROUGE-1, -2 and -L, weighted by `rouge_weights`."""
    settings = (
        NO_EARLY_STOPPING | {"batch_size": 64, "reinforce.rate": 0.25, "dropout": 0.2} | overrides
    )
    options = {"valid": valid, "settings": settings, "steps": 400}
    return gistmill.reinforce(
        model,
        pairs,
        output_directory,
        reward=partial(compute_recall_reward, rouge_weights),
        **options,
    )


def train_on_mixed_headlines(data: Path, full_corpus: Path, work: Path) -> Model:
    corpora = [get_split_path(data, name) for name in ["gigaword"] * 3 + ["rss2023", "wikinews"]]
    settings = NO_EARLY_STOPPING | {
        "batch_size": 128,
        "invent_names": True,  # Gigaword's headlines put "Iraq" for "Baghdad"
        "encoder_size": 128,
        "decoder_size": 256,
        "dropout": 0.1,
        "learning_rate": 0.005,
    }
    pairs = chain(corpora, mine_headlines(full_corpus))
    valid = get_split_path(data, "gigaword", "valid")
    return gistmill.train(pairs, work / "giga-1", valid=valid, settings=settings, steps=9000)


def train_gigaword(data: Path, full_corpus: Path, work: Path) -> Model:
    model = train_on_mixed_headlines(data, full_corpus, work)
    valid = get_split_path(data, "gigaword", "valid")
    pairs = [get_split_path(data, "gigaword"), get_split_path(data, "wikinews")]
    settings = {"batch_size": 64, "length_ratio": 0.95, "dropout": 0.2, "reinforce.rouge1": 1}
    for stage, stage_pairs, rate, steps in ((2, pairs[:1], 0.2, 350), (3, pairs, 0.15, 400)):
        options = {"valid": valid, "settings": settings | {"reinforce.rate": rate}, "steps": steps}
        model = gistmill.reinforce(model, stage_pairs, work / f"giga-{stage}", **options)
    return model


def train_duc2004(data: Path, full_corpus: Path, work: Path) -> Model:
    model = train_on_mixed_headlines(data, full_corpus, work)
    valid = get_split_path(data, "gigaword", "valid")
    pairs = [get_split_path(data, "gigaword"), get_split_path(data, "wikinews")]
    model = reinforce_on_recall(model, pairs, valid, work / "duc-2", {"length_ratio": 1.3})
    return reinforce_on_recall(
        model, pairs, valid, work / "duc-3", {"reinforce.rate": 0.15}, (0.2, 0.4, 0.4)
    )


RECIPES = {
    "cnndm": train_cnndm,
    "wikihow": train_wikihow,
    "gigaword": train_gigaword,
    "duc2004": train_duc2004,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("full_corpus", type=Path, metavar="FULL_CORPUS")
    parser.add_argument("--work", type=Path, required=True, help="a directory for the runs")
    args = parser.parse_args()
    model = RECIPES[args.name](args.data, args.full_corpus, args.work)
    length = DUC_LENGTH if args.name == "duc2004" else None
    draws = HEADLINE_SAMPLE_COUNT if args.name in ("gigaword", "duc2004") else None
    test = get_split_path(args.data, args.name, "test")
    evaluation = gistmill.evaluate(model, test, args.name, length=length, draws=draws)
    for name, system in evaluation.systems.items():
        results = system.rouge.rouge1, system.rouge.rouge2, system.rouge.rougeL
        scores = " / ".join(f"{getattr(s, evaluation.protocol.measure):.2f}" for s in results)
        print(f"{name}: {scores}, {system.analysis.words:.1f} words")


if __name__ == "__main__":
    main()
