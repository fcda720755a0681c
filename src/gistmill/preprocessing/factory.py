"""Choose a model's tokenizer."""

from gistmill.preprocessing.subword_tokenizer import SubwordTokenizer
from gistmill.preprocessing.tokenizer import Tokenizer
from gistmill.preprocessing.word_tokenizer import WordTokenizer
from gistmill.preprocessing.wordpiece_tokenizer import WordPieceTokenizer
from gistmill.storage.model_config import ModelConfig


def create_tokenizer(config: ModelConfig) -> Tokenizer:
    """Return the word, WordPiece or subword tokenizer of `config`."""
    if config.subwords is None:
        return (WordPieceTokenizer if config.has_word_pieces else WordTokenizer)(config)
    return SubwordTokenizer(config, config.subwords)
