"""Read a checkpoint's generation settings. Each is honoured, has no effect, or is unsupported."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import transformers
from msgspec import Meta

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import MAX_BEAM, MAX_SUMMARY_WORDS
from gistmill.export.hub_download import read_json_object

_FALLBACK_KEYS = ("decoder_start_token_id", "bos_token_id", "eos_token_id", "prefix")
_INERT_KEYS = frozenset(
    # Sampling parameters, which apply only with do_sample
    "temperature top_k top_p min_p top_h typical_p epsilon_cutoff eta_cutoff "  # noqa: SIM905
    # Applies only with num_beam_groups
    "diversity_penalty "
    # Speed and memory
    "use_cache cache_implementation cache_config max_cache_len compile_config disable_compile "
    "continuous_batching_config low_memory prefill_chunk_size "
    # Speculative decoding, which preserves the tokens
    "use_mtp is_assistant num_assistant_tokens num_assistant_tokens_schedule speculation_type "
    "assistant_confidence_threshold prompt_lookup_num_tokens max_matching_ngram_size "
    "assistant_early_exit assistant_lookbehind target_lookbehind assistant_ensemble_weight "
    # Outputs and metadata
    "num_return_sequences output_attentions output_hidden_states output_scores output_logits "
    "return_dict_in_generate remove_invalid_values pad_token_id _from_model_config "
    "_commit_hash transformers_version".split()
)
_NEUTRAL_VALUES = {
    "do_sample": False,
    "token_healing": False,
    "encoder_repetition_penalty": 1,
    "guidance_scale": 1,
    "num_beam_groups": 1,
    "penalty_alpha": 0,
}
"""Settings that are supported only at these values."""

_Length = Annotated[int, Meta(ge=0)]


def _normalize_options(options: dict[str, Any]) -> dict[str, Any]:
    """Drop nulls, and express `*_new_tokens` as the `*_length` that it overrides."""
    options = {key: value for key, value in options.items() if value not in (None, [], {})}
    for bound in ("min", "max"):
        if isinstance(options.get(f"{bound}_new_tokens"), int):
            options[f"{bound}_length"] = options.pop(f"{bound}_new_tokens") + 1
    return options


def read_generation_options(directory: Path, config: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the generation settings of the checkpoint `name` in `directory`.

    `generation_config.json` overrides the summarization `task_specific_params` of `config`. As in
    `transformers`, generation settings at the top level of `config` apply only without that file.
    """
    known_keys = {*transformers.GenerationConfig().to_dict(), "prefix"}
    path = directory / "generation_config.json"
    legacy_keys = _FALLBACK_KEYS if path.exists() else known_keys
    layers = (
        {key: config.get(key) for key in legacy_keys},
        (config.get("task_specific_params") or {}).get("summarization") or {},
        read_json_object(path, name) if path.exists() else {},
    )
    options = {key: value for layer in layers for key, value in _normalize_options(layer).items()}
    return {key: value for key, value in options.items() if key in known_keys - _INERT_KEYS}


class GenerationConfigParser:
    """Validates `options`, and converts them to gistmill's settings.

    `token_ids` is the tokenizer's id for each id of gistmill's, of which the model has `row_count`.
    `special_ids` are those of the unknown, end and padding tokens.
    """

    def __init__(
        self,
        options: dict[str, Any],
        token_ids: Sequence[int],
        row_count: int,
        special_ids: Sequence[int],
    ) -> None:
        self._unread = dict(options)
        self._model_ids = {token_id: index for index, token_id in enumerate(token_ids)}
        _, eos_id, pad_id = special_ids
        token_id: Any = Annotated[int, Meta(ge=0, lt=row_count)]
        self.prefix: str = self._take("prefix", str, "").lstrip()
        start_id = self._take("bos_token_id", token_id, pad_id)
        self.start_ids: list[int] = [self._take("decoder_start_token_id", token_id, start_id)]
        if (forced_id := self._take("forced_bos_token_id", token_id, None)) is not None:
            self.start_ids.append(forced_id)
        start_length = len(self.start_ids)
        max_length = self._take("max_length", Annotated[int, Meta(gt=start_length + 1)], 128)
        min_length = self._take("min_length", Annotated[int, Meta(le=MAX_SUMMARY_WORDS)], 0)
        early_stopping = self._take("early_stopping", bool | Literal["never"], False)
        self.settings: dict[str, Any] = {
            "summary_words": min(max_length - start_length - 1, MAX_SUMMARY_WORDS),
            "min_length": max(0, min_length - start_length),
            "beam": self._take("num_beams", Annotated[int, Meta(ge=1, le=MAX_BEAM)], 1),
            "no_repeat": self._take("no_repeat_ngram_size", Annotated[int, Meta(ge=0, le=16)], 0),
            "length_penalty": self._take("length_penalty", Annotated[float, Meta(ge=0, le=4)], 1.0),
            "early_stop": early_stopping is True,
        }
        bad_words = self._take("bad_words_ids", list[Annotated[list[token_id], Meta(min_length=1)]])
        self._take_token("eos_token_id", eos_id)
        self.generation = CheckpointGenerationConfig(
            start_ids=self._to_model_ids(self.start_ids),
            max_tokens=max_length - start_length,
            forces_eos=self._take_token("forced_eos_token_id", eos_id),
            never_stops_early=early_stopping == "never",
            repetition_penalty=self._take("repetition_penalty", Annotated[float, Meta(gt=0)], 1.0),
            encoder_no_repeat_ngram_size=self._take("encoder_no_repeat_ngram_size", _Length, 0),
            renormalize_logits=self._take("renormalize_logits", bool, False),
            bad_words=tuple(self._to_model_ids(ids) for ids in bad_words if ids != [eos_id]),
            suppress_tokens=self._to_model_ids(self._take("suppress_tokens", list[token_id])),
            begin_suppress_tokens=self._to_model_ids(
                self._take("begin_suppress_tokens", list[token_id])
            ),
            unsupported=self._list_unsupported(),
        )

    def _take(self, key: str, expected_type: Any, default: Any = ()) -> Any:
        """Return the value of `key`. One that is not of `expected_type` stays unread."""
        try:
            value = msgspec.convert(self._unread[key], expected_type)
        except KeyError, msgspec.ValidationError:
            return default
        del self._unread[key]
        return value

    def _take_token(self, key: str, expected_id: int) -> bool:
        """Return whether `key` is `expected_id`. Any other value stays unread."""
        if is_expected := self._unread.get(key) in (expected_id, [expected_id]):
            del self._unread[key]
        return is_expected

    def _to_model_ids(self, token_ids: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._model_ids[token_id] for token_id in token_ids)

    def _list_unsupported(self) -> tuple[str, ...]:
        unread = sorted(self._unread.items())
        return tuple(f"{k}={v!r:.60}" for k, v in unread if v != _NEUTRAL_VALUES.get(k))
