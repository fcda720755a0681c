"""Stored weights: float16, or int8 with a scale per row."""

import zlib
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gistmill.errors import GistmillError

SCALE = ".scale"
ROTATED_SCALE = ".rotated_scale"
"""Marks a matrix that is stored as the graphs multiply by it, so loading need not convert it."""
HADAMARD_SIZE = 32
PRODUCT_RANGE = 63
"""Without VNNI, x86 adds two 8-bit products in 16 bits. Larger weights could overflow that."""

type Weights = dict[str, NDArray[Any]]


def _cast_to_float16(name: str, value: NDArray[Any]) -> NDArray[np.float16]:
    with np.errstate(over="ignore"):
        cast = np.ascontiguousarray(value, np.float16)
    if np.isinf(cast).any():
        raise GistmillError(
            f"The weight {name} has a value of magnitude {np.nanmax(np.abs(value)):.3g}, which "
            "overflows float16 storage (maximum 65,504). If training diverged, lower learning_rate."
        )
    return cast


def quantize_weights(weights: Weights, int8_names: Container[str]) -> Weights:
    """Return `weights` in float16, and `int8_names` in int8. Overflow raises `GistmillError`."""
    stored: Weights = {}
    for name, value in weights.items():
        if name in int8_names:
            scale = np.maximum(np.abs(value).max(1, keepdims=True) / 127, 1e-6)
            scale = _cast_to_float16(name + SCALE, scale)
            stored[name] = np.rint(value / scale).clip(-127, 127).astype(np.int8)
            stored[name + SCALE] = scale
        else:
            stored[name] = _cast_to_float16(name, value)
    return stored


def build_hadamard_matrix(size: int) -> NDArray[np.float32]:
    """Return the symmetric matrix of signs whose square is `size` times the identity."""
    signs = [[(-1) ** (a & b).bit_count() for a in range(size)] for b in range(size)]
    return np.array(signs, np.float32)


def _rotate_rows(matrix: NDArray[Any]) -> NDArray[Any]:
    blocks = matrix.reshape(-1, HADAMARD_SIZE, matrix.shape[1])
    return np.reshape(build_hadamard_matrix(HADAMARD_SIZE) @ blocks, matrix.shape)


def quantize_rotated(name: str, weight: NDArray[Any]) -> Weights:
    """Return the linear layer's `weight` transposed, rotated and in int8, with its scales."""
    matrix = _rotate_rows(weight.T.astype(np.float32)) / HADAMARD_SIZE
    scale = np.abs(matrix).max(0).clip(1e-20) / np.float32(PRODUCT_RANGE)
    return {name: np.rint(matrix / scale).astype(np.int8), name + ROTATED_SCALE: scale}


def dequantize_weights(stored: Weights) -> Weights:
    """Return the `stored` weights in float32."""

    def dequantize(name: str, value: NDArray[Any]) -> NDArray[Any]:
        if name + ROTATED_SCALE in stored:
            return _rotate_rows(value * stored[name + ROTATED_SCALE]).T
        return np.asarray(value.astype(np.float32) * stored.get(name + SCALE, 1))

    return {
        name: dequantize(name, value)
        for name, value in stored.items()
        if not name.endswith((SCALE, ROTATED_SCALE))
    }


def compute_checksum(weights: Mapping[str, NDArray[Any]]) -> str:
    """Return the CRC-32 of the names and values of `weights`."""
    total = 0
    for name in sorted(weights):
        total = zlib.crc32(weights[name].data, zlib.crc32(name.encode(), total))
    return str(total)
