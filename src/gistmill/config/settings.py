"""Every setting of a model, with its limits. `docs/settings.md` describes them."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from gistmill.errors import GistmillError

MAX_SOURCE_WORDS = 2000
MAX_SUMMARY_WORDS = 500
MAX_BEAM = 64
MAX_CANDIDATES = 10

LayerSize = Annotated[int, Meta(ge=1, le=4096)]
PositiveInt = Annotated[int, Meta(ge=1, le=10_000_000)]
NonNegativeInt = Annotated[int, Meta(ge=0, le=10_000_000)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e6)]
PositiveFloat = Annotated[float, Meta(gt=0, le=1e6)]
Guard = Literal["off", "splices", "words", "clauses"]
Strategy = Literal["generate", "extract", "headline"]
Style = Literal["headline", "compression", "summary"]
STYLES: tuple[Style, ...] = get_args(Style)


class ConceptSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    learned: bool = True
    wordnet: bool = False
    candidates: Annotated[int, Meta(ge=1, le=MAX_CANDIDATES)] = 3
    selection: Literal["sum", "argmax", "random"] = "sum"
    gamma: PositiveFloat = 4.0
    learn_gamma: bool = True


class TopicSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    count: Annotated[int, Meta(ge=2, le=1000)] = 100
    frozen: bool = False
    blend: bool = True
    in_context: bool = True


class ReinforceSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    share: Annotated[float, Meta(ge=0, le=1)] = 0.99
    samples: Annotated[int, Meta(ge=1, le=4096)] = 4
    rate: PositiveFloat = 0.15
    rouge1: NonNegativeFloat = 0.0
    rouge2: NonNegativeFloat = 0.0
    rougeL: NonNegativeFloat = 1.0
    support: NonNegativeFloat = 0.0

    def __post_init__(self) -> None:
        if not any(self.metric_weights):
            raise ValueError("the reward needs rouge1, rouge2 or rougeL above 0")

    @property
    def metric_weights(self) -> tuple[float, float, float]:
        return self.rouge1, self.rouge2, self.rougeL


class AdaptSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    distance: Literal["words", "embeddings"] = "words"
    quantile: Annotated[float, Meta(gt=0, le=1)] = 0.4
    pi: Annotated[float, Meta(ge=-1e6, le=1e6)] | None = None
    rate: PositiveFloat = 0.5
    labels: Annotated[int, Meta(ge=0)] = 500


class PretrainedSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    tune: Literal["sources", "adapters", "everything"] = "everything"
    rank: Annotated[int, Meta(ge=1, le=512)] = 16
    rate: PositiveFloat = 1.0
    frozen_layers: Annotated[int, Meta(ge=0)] = 0


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the `headline` preset."""

    # Text
    vocabulary: PositiveInt = 30_000
    min_count: PositiveInt = 3
    source_words: Annotated[int, Meta(ge=1, le=MAX_SOURCE_WORDS)] = 120
    summary_words: Annotated[int, Meta(ge=1, le=MAX_SUMMARY_WORDS)] = 40
    invent_names: bool = False

    # Network
    embedding_size: LayerSize = 128
    encoder_size: LayerSize = 64
    encoder_layers: Annotated[int, Meta(ge=1, le=32)] = 1
    decoder_size: LayerSize = 128
    attention: Literal["dot", "additive"] = "dot"
    attention_size: LayerSize = 128
    tied_embeddings: bool = True
    feed_context: bool = False
    copy: bool = True
    coverage: bool = False
    trail: bool = True
    hints: bool = True
    countdown: bool = True
    style: Style = "headline"
    concepts: ConceptSettings = ConceptSettings()
    topics: TopicSettings = TopicSettings()

    # Training
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: PositiveFloat = 0.007
    weight_decay: NonNegativeFloat = 0.05
    clip_norm: PositiveFloat = 2.0
    batch_size: Annotated[int, Meta(ge=1, le=8192)] = 64
    negatives: NonNegativeInt = 1000
    dropout: Fraction = 0.2
    word_dropout: NonNegativeFloat = 5.0
    coverage_weight: NonNegativeFloat = 1.0
    warmup_steps: NonNegativeInt = 100
    cooldown: Fraction = 0.4
    averaging: Fraction = 0.1
    patience: PositiveInt = 3
    loss_tolerance: Annotated[float, Meta(ge=0, le=1)] = 0.0
    checkpoint_seconds: NonNegativeFloat = 60.0
    reinforce: ReinforceSettings = ReinforceSettings()
    adapt: AdaptSettings = AdaptSettings()
    pretrained: PretrainedSettings = PretrainedSettings()

    # Decoding
    strategy: Strategy = "generate"
    beam: Annotated[int, Meta(ge=1, le=MAX_BEAM)] = 4
    draws: Annotated[int, Meta(ge=0, le=MAX_BEAM)] = 0
    shortlist: NonNegativeInt = 2000
    no_repeat: Annotated[int, Meta(ge=0, le=16)] = 2
    guard: Guard = "splices"
    length_ratio: Annotated[float, Meta(gt=0, le=10)] = 1.1
    length_penalty: Annotated[float, Meta(ge=0, le=4)] = 1.0
    min_length: Annotated[int, Meta(ge=0, le=MAX_SUMMARY_WORDS)] = 0
    early_stop: bool = False

    def to_flat_dict(self) -> dict[str, object]:
        """Return every value by its dotted name, such as `topics.count`."""
        return flatten_mapping(msgspec.to_builtins(self))

    def apply_overrides(self, overrides: Mapping[str, object]) -> Settings:
        """Return a copy with `overrides`, whose values may be strings from a command line.

        Raises `GistmillError` for an unknown name or an invalid value.
        """
        values: dict[str, Any] = msgspec.to_builtins(self)
        names = flatten_mapping(values)
        for key, value in flatten_mapping(overrides).items():
            if key not in names:
                matches = get_close_matches(f"{key}.enabled" if key in values else key, names, n=1)
                hint = f"Did you mean {matches[0]!r}?" if matches else "See docs/settings.md."
                raise GistmillError(f"There is no setting {key!r}. {hint}")
            group, _, name = key.rpartition(".")
            (values[group] if group else values)[name] = (
                value.lower() if isinstance(value, str) else value
            )
        try:
            return msgspec.convert(values, Settings, strict=False)
        except msgspec.ValidationError as error:
            raise GistmillError(f"Invalid setting: {str(error).replace('$.', '')}.") from None


def flatten_mapping(values: Mapping[str, object]) -> dict[str, object]:
    """Return `values`, nested as TOML tables are, under dotted names."""
    flat: dict[str, object] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat[str(key)] = value
    return flat
