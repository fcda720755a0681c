"""Serialize a word list and named arrays as one safetensors file."""

from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


def pack_arrays(words: list[str], **arrays: NDArray[Any]) -> bytes:
    """Return the safetensors bytes of `words` and `arrays`."""
    arrays["words"] = np.frombuffer(msgspec.json.encode(words), np.uint8)
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    )


def unpack_arrays(data: bytes) -> tuple[list[str], dict[str, NDArray[Any]]]:
    """Return the words and arrays that `pack_arrays` stored in `data`."""
    arrays = safetensors.numpy.load(data)
    return msgspec.json.decode(arrays.pop("words").tobytes(), type=list[str]), arrays
