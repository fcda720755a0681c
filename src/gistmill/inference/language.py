"""Detect a document in a language that the model does not know."""

from gistmill.knowledge.topics import TopicModel
from gistmill.preprocessing.tokenizer import EncodedSource, Tokenizer

SAMPLE_WORDS = 100
_MIN_SAMPLE_WORDS = 3


def is_foreign_source(
    source: EncodedSource, tokenizer: Tokenizer, topics: TopicModel | None
) -> bool:
    """Return whether most opening words of `source` are unknown to `tokenizer` and `topics`."""
    words = enumerate(source.passage.words[:SAMPLE_WORDS])
    positions = [position for position, word in words if not word.isascii() or word.isalpha()]
    is_known = tokenizer.find_known_words(source, positions)
    if len(positions) < _MIN_SAMPLE_WORDS or 2 * is_known.sum() >= len(positions):
        return False
    topic_words = frozenset(topics.words if topics else ())  # a field's jargon is not foreign
    is_known |= [source.passage.words[position] in topic_words for position in positions]
    return bool(2 * is_known.sum() < len(positions))
