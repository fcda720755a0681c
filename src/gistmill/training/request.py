"""A validated training request, and the resolution of its settings."""

import math
import time
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gistmill.config import presets
from gistmill.config.settings import Settings, flatten_mapping
from gistmill.corpus.files import read_text
from gistmill.corpus.pairs import Pair, Pairs
from gistmill.corpus.reader import PathLike
from gistmill.errors import GistmillError, check_positive_integers, check_seed
from gistmill.extras import require_extra
from gistmill.storage.format_v1 import Budget, LengthStatistics
from gistmill.storage.model_config import ModelConfig, StoredModel

_MIN_FINE_TUNING_SHORTLIST = 1000
_MAX_TRUNCATED_SHARE = 0.1
"""The student takes its headline settings only if they truncate no more of the summaries."""


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The keyword arguments of `train`, `reinforce` and `adapt`; `train` describes them."""

    valid: Pairs | None = None
    preset: str | None = None
    config: PathLike | None = None
    settings: Mapping[str, object] | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    concepts: PathLike | None = None
    quiet: bool = False
    start_time: float = field(default_factory=time.monotonic, init=False)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        check_positive_integers(steps=self.steps)
        if self.minutes is not None and self.steps is not None:
            raise GistmillError("Give minutes or steps, not both.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise GistmillError(f"minutes must be a number above 0, not {self.minutes}.")
        if self.concepts is not None and not Path(self.concepts).exists():
            raise GistmillError(f"There is no concept file {self.concepts}.")

    @property
    def budget(self) -> Budget:
        return Budget(self.steps, None if self.minutes is None else 60.0 * self.minutes)

    def read_overrides(self) -> dict[str, object]:
        """Return the settings that `concepts`, `config` and `settings` change, by dotted name."""
        try:
            from_file = tomllib.loads(read_text(Path(self.config))) if self.config else {}
        except tomllib.TOMLDecodeError as error:
            raise GistmillError(f"{self.config} is not valid TOML: {error}.") from None
        implied = {} if self.concepts is None else {"concepts.enabled": True}
        return {**implied, **flatten_mapping(from_file), **flatten_mapping(self.settings or {})}


@dataclass(frozen=True)
class TrainingRequest:
    pairs: Pairs
    rows: Iterator[Pair]
    """The contents of `pairs`, which can be read once."""
    output_directory: Path
    options: TrainingOptions
    overrides: Mapping[str, object]
    parent: StoredModel | None
    default_start: str = ""
    """Where the run starts and why, if the caller named no model or preset."""
    inherits_settings: bool = True
    """If False, `parent` supplies only the weights, and a preset the settings."""
    widens_shortlist: bool = False
    parent_name: PathLike | None = None
    """The name or directory that `parent` was read from."""

    def resolve_settings(self, summary_lengths: ArrayLike = (0,)) -> tuple[Settings, str]:
        """Return the settings and their origin. `summary_lengths` pick a default preset."""
        parent, name, lengths = self.parent, self.options.preset, np.asarray(summary_lengths)
        default_name = presets.choose_preset_name(float(np.median(lengths)))
        if parent and parent.config.is_student and (name or parent.config.has_heads):
            is_truncated = (lengths > presets.STUDENT.summary_words).mean() > _MAX_TRUNCATED_SHARE
            name = name or ("article" if is_truncated else default_name)
            settings = presets.adapt_to_student(presets.get_preset(name), len(lengths))
            return settings.apply_overrides(self.overrides), f"the student's {name} settings"
        if name is None and parent is not None and self.inherits_settings:
            settings, origin = parent.config.settings, "the starting model's settings"
            # The small shortlist that suits a strict guard would exclude the new corpus's words.
            if (
                self.widens_shortlist
                and settings.guard in ("words", "clauses")
                and settings.shortlist
            ):
                shortlist = max(settings.shortlist, _MIN_FINE_TUNING_SHORTLIST)
                settings = settings.apply_overrides({"shortlist": shortlist})
            return settings.apply_overrides(self.overrides), origin
        name = name or default_name
        settings = presets.get_preset(name)
        if parent is not None:
            inherited = parent.config.settings
            if parent.config.pretrained is not None:
                parameter_count = sum(weight.size for weight in parent.weights.values())
                settings = presets.adapt_to_pretrained(
                    settings, inherited.tied_embeddings, parameter_count
                )
            settings = settings.apply_overrides({"guard": inherited.guard})
        return settings.apply_overrides(self.overrides), f"the preset {name}"

    def inherit_lengths(self, config: ModelConfig) -> LengthStatistics:
        """Return the parent's lengths, unless `config` writes in another style."""
        parent = self.parent.config if self.parent else config
        return (parent if parent.settings.style == config.settings.style else config).lengths

    def validate(self) -> None:
        """Raise `GistmillError` for a setting that is invalid, or that the model would ignore."""
        settings, config = self.resolve_settings()[0], self.parent and self.parent.config
        ignored = presets.LSTM_SETTINGS if config and config.transformer else set()
        ignored = ignored | (
            presets.WORD_TOKENIZER_SETTINGS if config and config.subwords else set()
        )
        for name in self.overrides:
            if name in ignored:
                raise GistmillError(f"{name} has no effect with a backbone.")
            if name.startswith("pretrained.") and not (config and config.pretrained):
                raise GistmillError(f"{name} has no effect without a backbone.")
        if settings.strategy != "generate":
            raise GistmillError("Training keeps no selector or verifier, so strategy is generate.")
        if "style" in self.overrides and not (config and config.is_student):
            raise GistmillError("style has no effect without the student.")
        if self.options.concepts is not None and not settings.concepts.enabled:
            raise GistmillError("A concept file is of no use with concepts.enabled=false.")
        if config and config.pretrained:
            _validate_pretrained(settings, config)


def _validate_pretrained(settings: Settings, config: ModelConfig) -> None:
    if not config.is_student or settings.pretrained.tune == "adapters":
        require_extra("pretrained", "Training over a backbone")
    if config.generation is not None:
        config.generation.check_supported()
    new_parts = (
        settings.copy,
        settings.countdown,
        settings.concepts.enabled,
        settings.topics.enabled,
    )
    if settings.pretrained.tune == "sources" and not any(new_parts):
        raise GistmillError("With every source off, pretrained.tune=sources has nothing to train.")
    if (transformer := config.transformer) and transformer.position_encoding == "absolute":
        max_tokens = transformer.encoder.positions
        if settings.source_words > max_tokens:
            raise GistmillError(
                f"This backbone reads at most {max_tokens:,} tokens. Lower source_words."
            )
