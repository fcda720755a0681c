"""Reuse of exported graphs between training runs. Tracing takes a third of a short run."""

from gistmill.export.onnx_export import export_graphs
from gistmill.network.backbones.lstm import LstmBackbone

_graphs_by_architecture = {}


def export_cached_graphs(network, shortlist_size):
    """As `export_graphs`, but trace each LSTM architecture once. Graphs hold no weights."""
    if type(network.backbone) is not LstmBackbone:  # its configuration is not in the settings
        return export_graphs(network, shortlist_size)
    shapes = tuple((name, value.shape) for name, value in network.state_dict().items())
    key = repr(network.settings), shortlist_size, shapes
    if key not in _graphs_by_architecture:
        _graphs_by_architecture[key] = export_graphs(network, shortlist_size)
    return dict(_graphs_by_architecture[key])
