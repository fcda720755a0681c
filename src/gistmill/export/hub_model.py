"""Read a gistmill model from a downloaded repository, whose files are untrusted."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import Message

from gistmill.engines.onnx import OnnxEngine
from gistmill.errors import GistmillError
from gistmill.storage.format_v1 import WEIGHTS_FILE
from gistmill.storage.model_config import Graph, StoredModel
from gistmill.storage.model_directory import read_model


def _iterate_tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Yield the tensors in `message`, including those of attributes, subgraphs and functions."""
    if isinstance(message, onnx.TensorProto):
        yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _iterate_tensors(child)


def _check_external_data(name: str, graph: Graph) -> None:
    """Reject a tensor that ONNX Runtime would read from a file in the working directory."""
    for tensor in _iterate_tensors(onnx.load_model_from_string(graph.onnx)):
        location = [entry.value for entry in tensor.external_data]
        is_weight = location == [WEIGHTS_FILE] and tensor.name in graph.weight_names
        if tensor.data_location == onnx.TensorProto.EXTERNAL and not is_weight:
            raise ValueError(f"{name}.onnx refers to the external file {location}")


def read_hub_model(snapshot: Path, repository: str) -> StoredModel:
    """Return the model in `snapshot`, or raise `GistmillError` naming `repository`."""
    try:
        model = read_model(snapshot, exact=True)
        for name, graph in model.graphs.items():
            _check_external_data(name, graph)
        OnnxEngine(model)  # fails if the graphs and the weights do not match
    except Exception as error:  # protobuf's and ONNX Runtime's errors share no other base class
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise GistmillError(f"Can't load the gistmill model {repository}: {cause}.") from None
    return model
