"""`gistmill serve` and `gistmill review`."""

import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from click import Context, IntRange, Parameter, UsageError, argument, command, option

from gistmill.cli import options
from gistmill.cli.options import PATH
from gistmill.corpus.reader import Input
from gistmill.errors import GistmillError
from gistmill.evaluation.study import Study, sample_items
from gistmill.evaluation.systems import name_systems
from gistmill.evaluation.tally import count_votes
from gistmill.extras import require_extra
from gistmill.inference.model import load
from gistmill.reports.tables import build_tally_table
from gistmill.reports.terminal import print_table
from gistmill.storage.model_directory import list_bundled_models


def _check_token(_context: Context, _parameter: Parameter, token: str | None) -> str | None:
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise GistmillError("A token is one or more printable ASCII characters, with no spaces.")
    return token


_token_option = partial(
    option, "--token", envvar="GISTMILL_TOKEN", show_envvar=True, callback=_check_token
)
_host_option = option("--host", default="127.0.0.1", help="0.0.0.0 accepts remote connections.")
_port_option = option("--port", default=8000, type=IntRange(0, 65535), help="0 is any free port.")


def _print_url(url: str) -> None:
    print(f"Listening on {url}", file=sys.stderr, flush=True)


@command()
@options.systems
@_host_option
@_port_option
@_token_option(help="Require this bearer token.")
@options.device
def serve(systems: list[str], host: str, port: int, token: str | None, device: str) -> None:
    """Serve an HTTP API and a web page. The default models are the bundled ones."""
    require_extra("serve", "Serving")
    from gistmill.server.api import create_summarization_app
    from gistmill.server.listener import bind_socket, run_server

    with bind_socket(host, port) as listener:
        sources = name_systems(systems or list_bundled_models())
        models = {name: load(str(source), device=device) for name, source in sources.items()}
        run_server(listener, create_summarization_app(models, token), _print_url)


@command()
@argument("pairs", type=PATH, required=False)
@options.systems
@option("--votes", type=PATH, default="votes.sqlite", help="The SQLite file of votes.")
@option("--documents", type=options.COUNT, default=20, help="The sample size from PAIRS.")
@option("--seed", default=0, help="Seeds the sample.")
@option("--tally", "tally_only", is_flag=True, help="Only print the tally of the votes so far.")
@options.as_json
@_host_option
@_port_option
@_token_option(help="Raters sign in with any user name and this password.")
@options.generation
@options.pairs
def review(
    pairs: Path | None,
    systems: list[str],
    votes: Path,
    documents: int,
    seed: int,
    tally_only: bool,
    as_json: bool,
    host: str,
    port: int,
    token: str | None,
    generation_options: dict[str, Any],
    source: Input,
) -> None:
    """Run a blind human evaluation of several systems' summaries, and tally the votes."""
    if not tally_only:
        if pairs is None:
            raise UsageError("Give PAIRS to review, or --tally.")
        require_extra("serve", "Reviewing")
        from gistmill.server.listener import bind_socket, run_server
        from gistmill.server.review import create_review_app

        with bind_socket(host, port) as listener:
            items = sample_items(
                systems, source.with_data(pairs), documents, seed, generation_options
            )
            run_server(listener, create_review_app(Study(votes, items), token), _print_url)
    result = count_votes(Study(votes))
    if as_json:
        print(json.dumps(result.as_dict()))
    else:
        print_table(build_tally_table(result))
