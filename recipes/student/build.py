"""Build the bundled student, one stage per call. `docs/bundled-models.md` lists the calls."""

import logging
from pathlib import Path
from typing import TextIO

import click

PATH = click.Path(path_type=Path)


@click.group(help=__doc__)
@click.argument("work", type=PATH)
@click.pass_context
def main(context: click.Context, work: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    work.mkdir(parents=True, exist_ok=True)
    context.obj = work


@main.command("corpus")
@click.argument("data", type=PATH)
@click.argument("cnndm", type=PATH)
@click.argument("qmsum", type=PATH)
@click.option("--fraction", default=1.0, help="The part of CNN/DailyMail to use.")
@click.pass_obj
def run_corpus_stage(work: Path, data: Path, cnndm: Path, qmsum: Path, fraction: float) -> None:
    """Cut the corpora. CNNDM is the full training split, and QMSUM has its training meetings."""
    from corpora import write_corpus

    write_corpus(data, cnndm, qmsum, work, fraction)


@main.command("parse")
@click.argument("data", type=PATH)
@click.option("--parser", default="en_core_web_sm", help="A spaCy pipeline.")
@click.option("--sentences", default=50_000)
@click.pass_obj
def run_parse_stage(work: Path, data: Path, parser: str, sentences: int) -> None:
    """Make the statements that need a dependency parser."""
    from syntax import write_parsed_statements

    write_parsed_statements(data, work, parser, sentences)


@main.command("import")
@click.pass_obj
def run_import_stage(work: Path) -> None:
    """Add the stored headlines and judgments."""
    from stored_labels import write_stored_statements

    write_stored_statements(work)


@main.command("label")
@click.option("--checker", default="cross-encoder/nli-deberta-v3-base")
@click.option("--teacher", help="Score this model's headlines, and not the references.")
@click.option("--device", default="cpu")
@click.option("--shard", default=(0, 1), type=(int, int), help="An index and a count.")
@click.option("--minutes", default=600.0)
@click.pass_obj
def run_label_stage(
    work: Path,
    checker: str,
    teacher: str | None,
    device: str,
    shard: tuple[int, int],
    minutes: float,
) -> None:
    """Score statements by entailment."""
    from labelling import label_statements

    label_statements(work, checker, teacher, device, slice(shard[0], None, shard[1]), minutes)


@main.command("initialize")
@click.argument("data", type=PATH)
@click.argument("output", type=PATH)
@click.pass_obj
def run_initialize_stage(work: Path, data: Path, output: Path) -> None:
    """Write the untrained student."""
    from initialization import write_initial_model

    write_initial_model(data, work, output)


@main.command("train")
@click.argument("start", type=PATH)
@click.argument("output", type=PATH)
@click.option("--minutes", type=float, required=True)
@click.option("--shares", default="summary=4,title=1,headline=14,contrast=7,judge=3,verify=3")
@click.option("--batch-tokens", default=3840)
@click.option("--learning-rate", default=0.0005)
@click.option("--frozen-layers", default=0)
@click.option("--selector-only", is_flag=True)
@click.option("--source-tokens", default=510)
@click.option("--seed", default=0)
@click.pass_obj
def run_train_stage(work: Path, start: Path, output: Path, shares: str, **options: float) -> None:
    """Continue the model START."""
    from training import Stage, train_student

    counts = {task: int(count) for task, count in (part.split("=") for part in shares.split(","))}
    train_student(work, start, output, Stage(shares=counts, **options))


@main.command("sample")
@click.argument("model", type=PATH)
@click.argument("sentences", type=click.File(encoding="utf-8"))
def run_sample_stage(model: Path, sentences: TextIO) -> None:
    """Print MODEL's hypotheses for each line of SENTENCES, as rows of judgments.tsv to label."""
    from hypotheses import sample_hypotheses
    from stored_labels import compute_key

    for sentence, texts in sample_hypotheses(model, sentences.read().splitlines()):
        for text in texts:
            click.echo(f"{compute_key(sentence)}\t{text}")


@main.command("bundle")
@click.argument("model", type=PATH)
def run_bundle_stage(model: Path) -> None:
    """Write MODEL into the package."""
    from bundling import write_bundle

    from gistmill.storage.model_directory import BUNDLED_DIRECTORY

    write_bundle(model, BUNDLED_DIRECTORY)


if __name__ == "__main__":
    main()
