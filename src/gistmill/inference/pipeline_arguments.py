"""The arguments of a `transformers` pipeline call, and their effect on a model's configuration."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import MAX_BEAM, MAX_SUMMARY_WORDS, PositiveFloat, PositiveInt
from gistmill.errors import GistmillError
from gistmill.storage.model_config import ModelConfig

_MinLength = Annotated[int, Meta(ge=0, le=MAX_SUMMARY_WORDS)]
_NgramSize = Annotated[int, Meta(ge=0, le=16)]
_FIXED_VALUES = {
    "do_sample": False,
    "num_return_sequences": 1,
    "return_text": True,
    "return_tensors": False,
    "framework": "pt",
    "trust_remote_code": False,
    "use_fast": True,
}
"""Arguments that are supported only at these values."""


class PipelineArguments(msgspec.Struct, frozen=True, kw_only=True):
    """None selects the model's own value. `docs/transformers-pipeline.md` describes each field."""

    max_length: PositiveInt | None = None
    min_length: _MinLength | None = None
    max_new_tokens: PositiveInt | None = None
    min_new_tokens: _MinLength | None = None
    num_beams: Annotated[int, Meta(ge=1, le=MAX_BEAM)] | None = None
    length_penalty: Annotated[float, Meta(ge=0, le=4)] | None = None
    no_repeat_ngram_size: _NgramSize | None = None
    early_stopping: bool | Literal["never"] | None = None
    repetition_penalty: PositiveFloat | None = None
    encoder_no_repeat_ngram_size: _NgramSize | None = None
    truncation: bool | Literal["longest_first", "only_first", "do_not_truncate"] = False
    batch_size: PositiveInt | None = None
    clean_up_tokenization_spaces: bool = False

    @property
    def truncates(self) -> bool:
        return self.truncation not in (False, "do_not_truncate")

    def apply_to(self, config: ModelConfig) -> ModelConfig:
        """Return `config` with these arguments. Raises `GistmillError` for an unsupported one."""
        early_stopping = self.early_stopping
        settings = {
            "beam": self.num_beams,
            "length_penalty": self.length_penalty,
            "no_repeat": self.no_repeat_ngram_size,
            "early_stop": None if early_stopping is None else early_stopping is True,
        }
        processors = _drop_nulls(
            repetition_penalty=self.repetition_penalty,
            encoder_no_repeat_ngram_size=self.encoder_no_repeat_ngram_size,
        )
        if (generation := config.generation) is not None:
            # Both lengths of `transformers` count the decoder's start tokens.
            min_length = _to_total_length(self.min_length, self.min_new_tokens)
            if min_length is not None:
                settings["min_length"] = max(0, min_length - len(generation.start_ids))
            if early_stopping is not None:
                processors["never_stops_early"] = early_stopping == "never"
            max_tokens = self._compute_max_tokens(config, generation)
            generation = msgspec.structs.replace(generation, max_tokens=max_tokens, **processors)
        elif names := [*processors, *["early_stopping='never'"] * (early_stopping == "never")]:
            raise GistmillError(f"Only a T5 or BART checkpoint supports {' and '.join(names)}.")
        overridden = config.settings.apply_overrides(_drop_nulls(**settings))
        return replace(config, settings=overridden, generation=generation)

    def _compute_max_tokens(
        self, config: ModelConfig, generation: CheckpointGenerationConfig
    ) -> int:
        if (max_length := _to_total_length(self.max_length, self.max_new_tokens)) is None:
            return generation.max_tokens
        name = "max_length" if self.max_new_tokens is None else "max_new_tokens"
        start_length, transformer = len(generation.start_ids), config.transformer
        if max_length <= start_length:
            raise GistmillError(f"{name}={getattr(self, name)} leaves no token to generate.")
        is_bounded = transformer is not None and transformer.position_encoding == "absolute"
        if transformer and is_bounded and max_length > (limit := transformer.decoder.positions):
            raise GistmillError(
                f"{name}={getattr(self, name)} exceeds the decoder's {limit:,} positions."
            )
        return max_length - start_length


def _drop_nulls(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _to_total_length(length: int | None, new_token_count: int | None) -> int | None:
    return length if new_token_count is None else new_token_count + 1


def parse_arguments(*layers: Mapping[str, Any]) -> PipelineArguments:
    """Merge `layers`, of which the last has precedence. Raises `GistmillError` if one is invalid.

    Within a layer, `max_new_tokens` overrides `max_length`, and likewise for the minimum.
    """
    values: dict[str, Any] = {}
    for layer in layers:
        given = _drop_nulls(**layer)
        for length, new_tokens in (
            ("max_length", "max_new_tokens"),
            ("min_length", "min_new_tokens"),
        ):
            if new_tokens in given:
                given[length] = None
            elif length in given:
                given[new_tokens] = None
        values |= {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
    supported = PipelineArguments.__struct_fields__
    for name, value in values.items():
        if name in _FIXED_VALUES and value != _FIXED_VALUES[name]:
            raise GistmillError(f"{name} must be {_FIXED_VALUES[name]!r}, not {value!r}.")
        if name not in (*supported, *_FIXED_VALUES):
            raise GistmillError(
                f"The pipeline does not support {name}. It supports {', '.join(supported)}."
            )
    try:
        arguments = msgspec.convert(values, PipelineArguments)
    except msgspec.ValidationError as error:
        raise GistmillError(f"Invalid argument: {str(error).replace('$.', '')}.") from None
    minimum = _to_total_length(arguments.min_length, arguments.min_new_tokens)
    maximum = _to_total_length(arguments.max_length, arguments.max_new_tokens)
    if minimum and maximum and minimum > maximum:
        raise GistmillError(f"The minimum length {minimum} exceeds the maximum length {maximum}.")
    return arguments
