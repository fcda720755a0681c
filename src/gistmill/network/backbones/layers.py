"""Transformer layers whose key-value cache is plain tensors, so that one step can be exported.

A document's hypotheses share one copy of its cross-attention cache. H is the number of heads, and
T the number of positions that one call adds to each hypothesis.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.weak import WeakIdKeyDictionary

from gistmill.config.transformer import TransformerConfig, TransformerStackConfig
from gistmill.network.backbones.base import MASKED_LOGIT, DropoutFunction, Tensors

type KeyValues = tuple[Tensor, Tensor]

_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "gelu_new": partial(nn.GELU, "tanh"),
    "silu": nn.SiLU,
}
_AUTOCAST_WEIGHTS = WeakIdKeyDictionary()


def _cast_for_autocast(values: Tensor) -> Tensor:
    """Cast `values` once, where autocast would cast them for each product."""
    device = values.device.type
    return (
        values.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else values
    )


def flatten_caches(caches: list[KeyValues]) -> Tensors:
    """Return each layer's keys and values in `caches` under its own name."""
    return {
        f"{name}{layer}": tensor
        for layer, cache in enumerate(caches)
        for name, tensor in zip(("keys", "values"), cache, strict=True)
    }


def get_caches(tensors: Tensors, layer_count: int) -> list[KeyValues]:
    """Return the caches that `flatten_caches` put in `tensors`."""
    return [(tensors[f"keys{layer}"], tensors[f"values{layer}"]) for layer in range(layer_count)]


def is_cache(name: str) -> bool:
    """Return whether the state tensor `name` is a self-attention cache [D, K, H, any, size]."""
    return name.startswith(("keys", "values"))


def _extend_cache(cache: Tensor, new: Tensor, cache_length: int | None) -> Tensor:
    """Append `new` to a copy of `cache`, or in place after its first `cache_length` positions."""
    if cache_length is None:
        return torch.cat([cache, new], 3)
    filled = cache[:, :, :, : cache_length + new.shape[3]]
    filled[:, :, :, cache_length:] = new
    return filled


class Linear(nn.Linear):
    """`nn.Linear`, faster for frozen weights under autocast."""

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight
        # Autocast caches the casts of trainable weights only.
        if torch.is_autocast_enabled(input.device.type) and not weight.requires_grad:
            if weight not in _AUTOCAST_WEIGHTS:
                _AUTOCAST_WEIGHTS[weight] = _cast_for_autocast(weight)
            weight = _AUTOCAST_WEIGHTS[weight]
        return functional.linear(input, weight, self.bias)


class RMSNorm(nn.Module):
    """The tracing exporter does not support `nn.RMSNorm`."""

    def __init__(self, size: int, epsilon: float) -> None:
        super().__init__()
        self.weight, self._epsilon = nn.Parameter(torch.ones(size)), epsilon

    def forward(self, values: Tensor) -> Tensor:
        return self.weight * (
            values / (values.pow(2).mean(-1, keepdim=True) + self._epsilon).sqrt()
        )


def _create_norm(config: TransformerConfig) -> nn.Module:
    return (RMSNorm if config.norm_type == "rms" else nn.LayerNorm)(config.size, config.epsilon)


class Sublayer(nn.Module):
    """A residual block that normalizes its input (pre-norm) or its sum (post-norm)."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.norm, self._pre_norm = _create_norm(config), config.pre_norm
        self._create_linear = partial(Linear, bias=config.has_bias)

    def prepare_input(self, hidden: Tensor) -> Tensor:
        return _cast_for_autocast(self.norm(hidden) if self._pre_norm else hidden)

    def add_residual(self, hidden: Tensor, output: Tensor) -> Tensor:
        return hidden + output if self._pre_norm else self.norm(hidden + output)


class FeedForward(Sublayer):
    def __init__(self, config: TransformerConfig, stack: TransformerStackConfig) -> None:
        super().__init__(config)
        self.up = self._create_linear(config.size, stack.inner_size)
        self.gate = self._create_linear(config.size, stack.inner_size) if config.gated else None
        self.down = self._create_linear(stack.inner_size, config.size)
        self.activation = _ACTIVATIONS[config.activation]()

    def forward(self, hidden: Tensor, dropout: DropoutFunction) -> Tensor:
        inputs = self.prepare_input(hidden)
        inner = self.activation(self.up(inputs))
        inner = inner if self.gate is None else inner * self.gate(inputs)
        return self.add_residual(hidden, dropout(self.down(inner)))


class MultiHeadAttention(Sublayer):
    def __init__(self, config: TransformerConfig, stack: TransformerStackConfig) -> None:
        super().__init__(config)
        width = stack.heads * stack.head_size
        self.query, self.key, self.value = (
            self._create_linear(config.size, width) for _ in range(3)
        )
        self.out = self._create_linear(width, config.size)
        self._stack, self._is_scaled = stack, config.scales_attention

    def _split_heads(self, values: Tensor, batch_shape: tuple[int, ...]) -> Tensor:
        """Return [*batch_shape, H, T, head size]."""
        split = values.reshape(*batch_shape, -1, self._stack.heads, self._stack.head_size)
        return split.transpose(len(batch_shape), len(batch_shape) + 1)

    def project_key_values(self, states: Tensor, batch_shape: tuple[int, ...]) -> KeyValues:
        keys = self._split_heads(self.key(states), batch_shape)
        return keys, self._split_heads(self.value(states), batch_shape)

    def forward(
        self,
        hidden: Tensor,
        inputs: Tensor,
        cache: KeyValues,
        bias: Tensor,
        dropout: DropoutFunction,
        is_fused: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Attend from `inputs` to `cache`.

        Returns the new `hidden`, and each head's weights unless `is_fused`.
        """
        (keys, values), stack = cache, self._stack
        batch_shape, queries = keys.shape[:-3], self.query(inputs)
        queries = queries * stack.head_size**-0.5 if self._is_scaled else queries
        axis = len(batch_shape)
        queries, weights = self._split_heads(queries, batch_shape), bias
        if is_fused:
            context = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1)
        else:
            weights = (queries @ keys.transpose(axis + 1, axis + 2) + bias).softmax(-1)
            context = weights @ values
        context = context.transpose(axis, axis + 1)
        context = context.reshape(hidden.shape[0], -1, stack.heads * stack.head_size)
        return self.add_residual(hidden, dropout(self.out(context))), weights


class TransformerLayer(nn.Module):
    """`own` is self-attention, `cross` is cross-attention and `feed` is the feed-forward block."""

    def __init__(
        self, config: TransformerConfig, stack: TransformerStackConfig, is_decoder: bool
    ) -> None:
        super().__init__()
        self.own, self.feed = MultiHeadAttention(config, stack), FeedForward(config, stack)
        if is_decoder:
            self.cross = MultiHeadAttention(config, stack)


class TransformerStack(nn.Module):
    """`norm` follows the last layer under pre-norm, and the embeddings under post-norm."""

    def __init__(self, config: TransformerConfig, is_decoder: bool) -> None:
        super().__init__()
        stack = config.decoder if is_decoder else config.encoder
        self._pre_norm, self._position_count = config.pre_norm, stack.positions
        self._is_relative = config.position_encoding == "relative"
        self._layers = [TransformerLayer(config, stack, is_decoder) for _ in range(stack.layers)]
        self.layers = nn.ModuleList(self._layers)
        self.norm = _create_norm(config)
        width = stack.heads if self._is_relative else config.size
        self.positions = nn.Parameter(0.02 * torch.randn(stack.positions, width))

    def _encode_positions(
        self, hidden: Tensor, positions: Tensor, offsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the first layer's input, and an attention bias from `offsets` [T, keys]."""
        count = self._position_count
        if self._is_relative:
            rows = (offsets + count // 2).clamp(0, count - 1)
            return self._normalize_input(hidden), functional.embedding(
                rows, self.positions
            ).permute(2, 0, 1)
        encodings = functional.embedding(positions.clamp(max=count - 1), self.positions)
        return self._normalize_input(hidden + encodings), hidden.new_zeros(1)

    def _normalize_input(self, hidden: Tensor) -> Tensor:
        return hidden if self._pre_norm else self.norm(hidden)

    def _normalize_output(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden) if self._pre_norm else hidden


class TransformerEncoder(TransformerStack):
    _frozen_layer_count = 0

    def freeze_layers(self, layer_count: int) -> None:
        """End the backward pass before the first `layer_count` layers."""
        self._frozen_layer_count = layer_count
        for layer in self._layers[:layer_count]:
            layer.requires_grad_(False)

    def forward(self, embedded: Tensor, padding: Tensor, dropout: DropoutFunction) -> Tensor:
        """Encode `embedded` [D, S, size]. `padding` [D, 1, 1, S] is an attention bias."""
        positions = torch.arange(embedded.shape[1], device=embedded.device)
        hidden, bias = self._encode_positions(embedded, positions, positions - positions[:, None])
        bias = bias + padding
        # The fused kernel has no gradient for a bias, and is slower in bfloat16 on a CPU.
        is_fused = (torch.is_grad_enabled() or embedded.is_cuda) and not (
            bias.requires_grad or torch.is_autocast_enabled("cpu")
        )
        for number, layer in enumerate(self._layers, 1):
            inputs = layer.own.prepare_input(hidden)
            cache = layer.own.project_key_values(inputs, inputs.shape[:1])
            hidden = layer.own(hidden, inputs, cache, bias, dropout, is_fused)[0]
            hidden = layer.feed(hidden, dropout)
            hidden = hidden.detach() if number == self._frozen_layer_count else hidden
        return self._normalize_output(hidden)


class TransformerDecoder(TransformerStack):
    def precompute_memory(self, states: Tensor) -> list[KeyValues]:
        """Return each layer's cross-attention cache for the encoder's `states`."""
        states = _cast_for_autocast(states)
        caches = (
            layer.cross.project_key_values(states, states.shape[:1]) for layer in self._layers
        )
        return [(keys.contiguous(), values.contiguous()) for keys, values in caches]

    def build_example_caches(self, state: Tensors, length: int) -> Tensors:
        """Return self-attention caches like those in `state`, after `length` tokens."""
        keys = state["keys0"]
        keys = keys.new_ones(*keys.shape[:3], length, keys.shape[4])
        return flatten_caches([(keys.clone(), keys.clone()) for _ in self._layers])

    def forward(
        self,
        embedded: Tensor,
        step_count: int,
        self_caches: list[KeyValues],
        cross_caches: list[KeyValues],
        padding: Tensor,
        dropout: DropoutFunction,
        cache_length: int | None = None,
    ) -> tuple[Tensor, list[KeyValues], list[Tensor]]:
        """Decode `embedded` [D, K·T, size], where T is `step_count`, and K or T is 1.

        Returns the output, `self_caches` [D, K, H, ...] extended by T, and each layer's
        cross-attention weights [D, H, K·T, S]. `cache_length` is that of `DecoderInput`.
        """
        past_length = self_caches[0][1].shape[3] if cache_length is None else cache_length
        key_positions = torch.arange(past_length + step_count, device=embedded.device)
        positions = key_positions[past_length:]
        offsets = key_positions - positions[:, None]
        hidden, bias = self._encode_positions(embedded, positions, offsets)
        bias = bias + (offsets > 0).float() * MASKED_LOGIT
        caches, cross_weights = [], []
        for layer, (keys, values), memory in zip(
            self._layers, self_caches, cross_caches, strict=True
        ):
            inputs = layer.own.prepare_input(hidden)
            new_keys, new_values = layer.own.project_key_values(inputs, keys.shape[:2])
            keys = _extend_cache(keys, new_keys, cache_length)
            caches.append((keys, _extend_cache(values, new_values, cache_length)))
            hidden = layer.own(hidden, inputs, caches[-1], bias, dropout)[0]
            inputs = layer.cross.prepare_input(hidden)
            hidden, weights = layer.cross(hidden, inputs, memory, padding, dropout)
            hidden = layer.feed(hidden, dropout)
            cross_weights.append(weights)
        return self._normalize_output(hidden), caches, cross_weights
