"""A model in memory: its configuration, its graphs and its weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import Settings
from gistmill.config.transformer import TransformerConfig
from gistmill.knowledge.concepts import ConceptTable
from gistmill.knowledge.topics import TopicModel
from gistmill.storage.format_v1 import LengthStatistics, PretrainedSource
from gistmill.storage.weights import Weights
from gistmill.text.subwords import SubwordVocabulary
from gistmill.text.vocabulary import SPECIALS, Vocabulary


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """All of a model but its weights and graphs.

    The tokenizer (`subwords`), the backbone (`transformer`) and the initialization (`pretrained`)
    are independent of each other. None selects words, the LSTM and random weights.
    """

    settings: Settings
    lengths: LengthStatistics
    vocabulary: Vocabulary = Vocabulary.build([], {})  # noqa: RUF009 (never modified)
    concepts: ConceptTable | None = None
    topics: TopicModel | None = None
    subwords: SubwordVocabulary | None = None
    has_word_pieces: bool = False
    """Whether `vocabulary` lists WordPiece pieces, and not words."""
    transformer: TransformerConfig | None = None
    pretrained: PretrainedSource | None = None
    generation: CheckpointGenerationConfig | None = None
    """If set, decoding follows the rules of `generate` in `transformers`."""
    adapted_to: tuple[str, ...] = ()
    """Each document set that this model or an ancestor was adapted to."""

    @property
    def is_student(self) -> bool:
        return self.transformer is not None and self.transformer.architecture == "student"

    @property
    def has_heads(self) -> bool:
        """Whether the network has a selector and a verifier."""
        return self.settings.strategy != "generate"

    @property
    def token_count(self) -> int:
        """The number of rows of the token tables."""
        return len(self.vocabulary) if self.subwords is None else self.subwords.size

    @property
    def generatable_count(self) -> int:
        """The number of tokens, from id 0, that may be generated without copying."""
        return self.vocabulary.generatable_count if self.subwords is None else self.subwords.size

    @property
    def shortlist_size(self) -> int:
        """The number of tokens, from id 0, that the output softmax covers for every document."""
        if self.subwords is None and self.settings.shortlist:
            return min(len(SPECIALS) + self.settings.shortlist, self.generatable_count)
        return self.generatable_count

    def remove_shortlist(self) -> ModelConfig:
        """Return a copy whose output softmax covers every token that may be generated."""
        return replace(self, settings=self.settings.apply_overrides({"shortlist": 0}))


class Graph(NamedTuple):
    onnx: bytes
    weight_names: list[str]


class StoredModel(NamedTuple):
    config: ModelConfig
    graphs: dict[str, Graph]
    weights: Weights
    float32_weights: Weights | None = None
    """Of a converted checkpoint, those that float16 rounds. Only exact decoding reads them."""
