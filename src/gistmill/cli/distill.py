"""`gistmill distill`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from click import argument, command, option

from gistmill.cli import options
from gistmill.cli.options import PATH, create_count_option, create_name_option
from gistmill.cli.train import build_run_arguments, run_options, starting_model_options
from gistmill.corpus.files import STDIN
from gistmill.corpus.reader import Input
from gistmill.distillation import api
from gistmill.distillation.options import DistillationOptions
from gistmill.distillation.teacher import LabelOptions
from gistmill.distillation.teacher_loading import DEFAULT_CONCURRENCY


@command()
@argument("documents", nargs=-1, type=PATH)
@option(
    "--teacher",
    required=True,
    metavar="NAME|DIR|URL",
    help="A T5, a BART or a chat model, or the base URL of an OpenAI-compatible server.",
)
@create_name_option("--teacher-model", "The model at that URL. The key is in OPENAI_API_KEY.")
@create_count_option("--concurrency", f"Open requests to a URL. By default, {DEFAULT_CONCURRENCY}.")
@option("--prompt", metavar="TEMPLATE", help="The teacher's input, with {document} for the text.")
@option("--min-tokens", type=int, metavar="N", help="The minimum length of a label.")
@create_count_option(
    "--max-tokens", f"A longer reply is rejected. By default, {LabelOptions.max_tokens}."
)
@create_count_option("--teacher-beam", "The teacher's beam size.")
@create_count_option("--max-labels", "Label at most this many documents.")
@option(
    "--excerpt-words",
    default=DistillationOptions.excerpt_words,
    help="A longer document is reduced to its best sentences.",
)
@option(
    "--min-support",
    default=DistillationOptions.min_support,
    help="Remove a label's sentences with less support. 0 keeps all.",
)
@option("--checker", metavar="NAME|DIR", help="An NLI model. By default, DeBERTa-v3-base.")
@option("--cache", type=PATH, help="A directory of labels. By default, one inside --out.")
@run_options
@starting_model_options
@options.documents
def distill(
    documents: tuple[Path, ...],
    run: dict[str, Any],
    start: dict[str, Any],
    source: Input,
    **labelling: Any,
) -> None:
    """Train a fast summarizer on a teacher's summaries of your documents.

    DOCUMENTS are files, tables or directories, or else stdin. The same command resumes an
    unfinished run, and requests no label twice.
    """
    arguments = build_run_arguments(replace(source, lines=False), run)
    api.distill(source.with_data(list(documents) or [STDIN]), **labelling, **start, **arguments)
