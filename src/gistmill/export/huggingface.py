"""Convert a `transformers` T5 or BART checkpoint to a gistmill model."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import nn

from gistmill.config.presets import PRESETS, adapt_to_pretrained
from gistmill.config.settings import MAX_SOURCE_WORDS, Settings
from gistmill.config.transformer import (
    FAMILY_DEFAULTS,
    TransformerConfig,
    TransformerStackConfig,
)
from gistmill.errors import GistmillError
from gistmill.export.checkpoint_loading import load_model, load_tokenizer
from gistmill.export.generation_config import GenerationConfigParser, read_generation_options
from gistmill.export.hub_download import read_config
from gistmill.export.onnx_export import export_graphs
from gistmill.network.backbones.base import Tensors
from gistmill.network.summarizer import Summarizer, create_network
from gistmill.storage.format_v1 import LengthStatistics, PretrainedSource
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.text.subwords import SubwordVocabulary, order_special_ids_first

_PROJECTIONS = "query", "key", "value", "out"


def _map_t5_stack(stack: Any, config: Any) -> dict[str, nn.Module | torch.Tensor]:
    max_distance = config.relative_attention_max_distance
    biases = (
        stack.block[0].layer[0].SelfAttention.compute_bias(max_distance + 1, 2 * max_distance + 1)
    )
    parts = {"norm": stack.final_layer_norm, "positions": biases[0, :, max_distance].T}
    for number, block in enumerate(stack.block):
        *attention_layers, feed_forward = block.layer
        named = {
            "feed.norm": feed_forward.layer_norm,
            "feed.down": (dense := feed_forward.DenseReluDense).wo,
        }
        gated = config.is_gated_act
        named |= (
            {"feed.up": dense.wi_0, "feed.gate": dense.wi_1} if gated else {"feed.up": dense.wi}
        )
        for kind, layer in zip(("own", "cross"), attention_layers, strict=False):
            heads = layer.SelfAttention if kind == "own" else layer.EncDecAttention
            named |= {f"{kind}.{name}": getattr(heads, name[0]) for name in _PROJECTIONS}
            named[f"{kind}.norm"] = layer.layer_norm
        parts |= {f"layers.{number}.{name}": part for name, part in named.items()}
    return parts


def _map_bart_stack(stack: Any, config: Any) -> dict[str, nn.Module | torch.Tensor]:
    positions = stack.embed_positions
    parts = {"norm": stack.layernorm_embedding, "positions": positions.weight[positions.offset :]}
    for number, layer in enumerate(stack.layers):
        named = {"feed.norm": layer.final_layer_norm, "feed.up": layer.fc1, "feed.down": layer.fc2}
        for kind, attribute in (("own", "self_attn"), ("cross", "encoder_attn")):
            if heads := getattr(layer, attribute, None):
                linears = heads.q_proj, heads.k_proj, heads.v_proj, heads.out_proj
                named |= {
                    f"{kind}.{n}": linear for n, linear in zip(_PROJECTIONS, linears, strict=True)
                }
                named[f"{kind}.norm"] = getattr(layer, f"{attribute}_layer_norm")
        parts |= {f"layers.{number}.{name}": part for name, part in named.items()}
    return parts


def _map_stack_weights(model: Any) -> Tensors:
    """Return the encoder's and the decoder's weights, under gistmill's names."""
    config = model.config
    weights: Tensors = {}
    map_stack = _map_t5_stack if config.model_type == "t5" else _map_bart_stack
    for side, stack in (("encoder", model.get_encoder()), ("decoder", model.get_decoder())):
        for name, part in map_stack(stack, config).items():
            prefix = f"backbone.{side}.{name}"
            weights |= (
                part.state_dict(prefix=f"{prefix}.")
                if isinstance(part, nn.Module)
                else {prefix: part}
            )
    if getattr(config, "scale_decoder_outputs", False):
        name = "backbone.decoder.norm.weight"
        weights[name] = weights[name] * config.d_model**-0.5
    return weights


def _build_stack_config(config: Any, side: str, weights: Tensors) -> TransformerStackConfig:
    if config.model_type == "t5":
        layers = config.num_layers if side == "encoder" else config.num_decoder_layers
        sizes = layers, config.num_heads, config.d_kv, config.d_ff
    else:
        names = "layers", "attention_heads", "ffn_dim"
        layers, heads, inner = (getattr(config, f"{side}_{name}") for name in names)
        sizes = layers, heads, config.d_model // heads, inner
    return TransformerStackConfig(*sizes, len(weights[f"backbone.{side}.positions"]))


def _map_table_weights(model: Any, token_ids: list[int]) -> Tensors:
    """Return the embedding and output tables, with a row for each of `token_ids`."""
    embedding, output = model.get_input_embeddings().weight, model.lm_head.weight
    # A token that only the tokenizer has is read as the unknown token, and is never generated.
    rows = torch.tensor(token_ids)
    is_absent = rows >= len(embedding)
    rows[is_absent] = token_ids[0]
    bias = getattr(model, "final_logits_bias", torch.zeros(1, len(embedding)))[0, rows]
    tables = {"tables.embedding": embedding[rows], "tables.bias": bias.masked_fill(is_absent, -1e4)}
    return tables if torch.equal(embedding, output) else tables | {"tables.output": output[rows]}


def _build_transformer_config(
    model: Any, weights: Tensors, name: str, start_token_count: int
) -> TransformerConfig:
    config, embedding = model.config, model.get_input_embeddings().weight
    scale = config.d_model**0.5 if getattr(config, "scale_embedding", False) else 1.0
    is_t5 = config.model_type == "t5"
    fields = FAMILY_DEFAULTS[config.model_type] | {
        "size": config.d_model,
        "encoder": _build_stack_config(config, "encoder", weights),
        "decoder": _build_stack_config(config, "decoder", weights),
        "activation": config.dense_act_fn if is_t5 else config.activation_function,
        "gated": is_t5 and config.is_gated_act,
        "epsilon": config.layer_norm_epsilon if is_t5 else 1e-5,
    }
    try:
        transformer = msgspec.convert(fields, TransformerConfig, from_attributes=True)
    except msgspec.ValidationError as error:
        raise GistmillError(f"{name} is a variant that gistmill can't run: {error}.") from None
    rms = scale * float(embedding.pow(2).mean().sqrt())
    return msgspec.structs.replace(
        transformer, embedding_scale=scale, embedding_rms=rms, start_token_count=start_token_count
    )


def _build_settings(config: Any, options: GenerationConfigParser, weights: Tensors) -> Settings:
    max_source = getattr(config, "max_position_embeddings", 0) or getattr(
        config, "n_positions", 512
    )
    is_tied, weight_count = "tables.output" not in weights, sum(map(torch.numel, weights.values()))
    return adapt_to_pretrained(PRESETS["article"], is_tied, weight_count).apply_overrides(
        {
            **dict.fromkeys(["copy", "countdown", "concepts.enabled", "topics.enabled"], False),
            "source_words": min(max_source, MAX_SOURCE_WORDS),
            **options.settings,
        }
    )


def _load_network(
    directory: Path, name: str, revision: str | None
) -> tuple[Summarizer, ModelConfig]:
    config = read_config(directory, name)
    raw_options = read_generation_options(directory, config, name)
    model = load_model(directory, config, name)
    embedding = model.get_input_embeddings().weight
    tokenizer = load_tokenizer(directory, len(embedding), name)
    special_ids = tokenizer.unk_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id
    serialized, size = (
        tokenizer.backend_tokenizer.to_str().encode(),
        max(len(embedding), len(tokenizer)),
    )
    token_ids = order_special_ids_first(special_ids, size)
    options = GenerationConfigParser(raw_options, token_ids, len(embedding), special_ids)
    weights = _map_stack_weights(model) | _map_table_weights(model, token_ids)
    transformer = _build_transformer_config(model, weights, name, len(options.start_ids))
    weights["backbone.opening"] = embedding[options.start_ids] * transformer.embedding_scale
    settings = _build_settings(model.config, options, weights)
    model_config = ModelConfig(
        settings=settings,
        lengths=LengthStatistics(settings.min_length, [1.0], [float(settings.min_length)]),
        subwords=SubwordVocabulary(serialized, special_ids, size, options.prefix),
        transformer=transformer,
        pretrained=PretrainedSource(name, config["model_type"], revision),
        generation=options.generation,
    )
    network = create_network(model_config)
    network.load_state_dict(weights)
    return network, model_config


@torch.no_grad()
def convert_checkpoint(directory: Path, name: str, revision: str | None = None) -> StoredModel:
    """Return the checkpoint in `directory` as a model that records `name` and `revision`.

    Raise `GistmillError` if the checkpoint is incomplete, damaged or of an unsupported type.
    """
    network, config = _load_network(directory, name, revision)
    graphs, weights = export_graphs(network, config.shortlist_size), network.export_weights()
    originals = {key: value.numpy() for key, value in network.state_dict().items()}
    rounded = {k: v for k, v in originals.items() if not np.array_equal(v, weights[k])}
    return StoredModel(config, graphs, weights, rounded)
