"""`gistmill concepts` and `gistmill topics`: inspect a model's concept table and topics."""

import logging
from pathlib import Path

from click import argument, command, option

from gistmill.cli import options
from gistmill.corpus.documents import get_record_label, read_documents
from gistmill.corpus.json_files import encode_json
from gistmill.corpus.reader import Input, raise_on_invalid_record
from gistmill.inference.model import load
from gistmill.knowledge.concepts import load_wordnet
from gistmill.knowledge.topics import Topic

logger = logging.getLogger(__name__)

_MIN_SHARE = 0.05


@command()
@argument("words", nargs=-1, required=True)
@option("--model", metavar="NAME|DIR", help="By default, the bundled WordNet.")
@options.jsonl
def concepts(words: tuple[str, ...], model: str | None, jsonl: bool) -> None:
    """Show the concepts that words may be generalised to, with their priors."""
    loaded = None if model is None else load(model)
    table = loaded and loaded.config.concepts
    if loaded and not table:
        logger.warning("%s was trained without concepts. These are the bundled WordNet's", model)
    table = table or load_wordnet()
    for word, candidates in [(word, table.get_candidates(word)) for word in words]:
        if jsonl:
            row = {"word": word, "concepts": [candidate._asdict() for candidate in candidates]}
            print(encode_json(row))
            continue
        print(word if candidates else f"{word} has no concepts")
        for concept, prior, origin in candidates:
            print(f"  {prior:4.0%}  {concept}  ({origin})")


def _format_topic(topic: Topic) -> str:
    return f"{topic.number:3}  {topic.share:5.1%}  {' '.join(topic.words)}"


@command()
@argument("document", metavar="[INPUT]", required=False, type=options.PATH)
@options.model
@options.jsonl
@options.documents
def topics(document: Path | None, model: str, jsonl: bool, source: Input) -> None:
    """List a model's topics with their words, or the main topics of each document."""
    loaded = load(model)
    all_topics = loaded.topics()
    if document is None:
        for topic in all_topics:
            print(encode_json(topic._asdict()) if jsonl else _format_topic(topic))
        return
    for record in raise_on_invalid_record(read_documents(source.with_data(document))):
        name, ranked = get_record_label(record), loaded.topics(record.document)
        if jsonl:
            row = {"id": name, "topics": [topic._asdict() for topic in ranked]}
            print(encode_json(row))
        elif ranked[0].share == ranked[-1].share:
            print(f"{name} has no word that the topics know")
        else:
            min_share = min(_MIN_SHARE, ranked[0].share)
            print(
                name,
                *(_format_topic(topic) for topic in ranked if topic.share >= min_share),
                sep="\n",
            )
