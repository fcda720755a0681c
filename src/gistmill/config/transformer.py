"""The architecture of a Transformer backbone."""

from typing import Literal

import msgspec
from msgspec import field


class TransformerStackConfig(msgspec.Struct, frozen=True):
    """The sizes of an encoder or a decoder."""

    layers: int
    heads: int
    head_size: int
    inner_size: int
    positions: int
    """The number of rows of the position table."""


class TransformerConfig(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults describe BART. `name=` gives a field's stored key."""

    architecture: Literal["encoder-decoder", "student"] = "encoder-decoder"
    size: int
    encoder: TransformerStackConfig
    decoder: TransformerStackConfig
    norm_type: Literal["layer", "rms"] = "layer"
    pre_norm: bool = False
    position_encoding: Literal["absolute", "relative"] = "absolute"
    has_bias: bool = True
    scales_attention: bool = True
    activation: Literal["relu", "gelu", "gelu_new", "silu"] = "gelu"
    gated: bool = False
    epsilon: float = 1e-5
    embedding_scale: float = field(default=1.0, name="input_gain")
    embedding_rms: float = field(default=1.0, name="input_spread")
    """The root mean square of the scaled embeddings."""
    start_token_count: int = field(default=1, name="opening")
    """The number of tokens that the decoder reads before it generates."""


FAMILY_DEFAULTS: dict[str, dict[str, object]] = {
    "bart": {},
    "bert": {},
    "t5": {
        "norm_type": "rms",
        "pre_norm": True,
        "position_encoding": "relative",
        "has_bias": False,
        "scales_attention": False,
    },
}
