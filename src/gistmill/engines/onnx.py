"""Run a model's int8 graphs in ONNX Runtime on a CPU."""

import threading
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from gistmill.arrays import Floats, Ints
from gistmill.decoding.engine import TokenAttribution
from gistmill.decoding.step_engine import StepEngine
from gistmill.decoding.stepping import Arrays, EncoderOutput
from gistmill.preprocessing.features import RECENT_TOKEN_COUNT, DecoderStepInputs, EncoderInputs
from gistmill.preprocessing.scoring_inputs import ScoringInputs
from gistmill.runtime.session import Session, open_session, release_free_memory
from gistmill.storage import format_v1 as v1
from gistmill.storage.model_config import Graph, StoredModel
from gistmill.storage.weights import Weights

_SEARCH_GRAPHS = "encode", "step"
_UNREAD_START_TOKENS = v1.STATE_PREFIX + "fresh"
_LARGE_MODEL_BYTES = 200_000_000
"""Above this size of the stored weights, reading the weights dominates a small batch's step."""
_LARGE_MODEL_BATCH_POSITIONS = 17_500
"""Four documents of 1,024 tokens with four hypotheses each. More add memory, but little speed."""
_INPUT_NAMES: dict[str, tuple[str, ...]] = {
    "encode": v1.ENCODE_INPUTS,
    "step": v1.DECODER_INPUTS + v1.STEP_INPUTS,
    "explain": v1.DECODER_INPUTS + v1.EXPLAIN_INPUTS,
    **dict.fromkeys(v1.HEAD_GRAPH_OUTPUTS, v1.HEAD_INPUTS),
}


def run_prepare_graph(graph: Graph, weights: Weights) -> Weights:
    """Return the int8 matrices and scales that `graph` computes from the stored `weights`."""
    session = open_session(graph.onnx, runs_once=True)
    names = [output.name for output in session.get_outputs()]
    outputs = session.run(names, {name: weights[name] for name in graph.weight_names})
    return dict(zip(names, outputs, strict=True))


class _GraphRunner:
    """Runs `session` on named arrays and on positional ones, which `input_names` name."""

    def __init__(self, session: Session, input_names: tuple[str, ...]) -> None:
        self._session, self._positional_names = session, input_names
        self._input_names = [node.name for node in self._session.get_inputs()]
        self._output_names = [node.name for node in self._session.get_outputs()]

    def run(self, named: Arrays, positional: Iterable[Any]) -> Arrays:
        arrays = named | dict(zip(self._positional_names, positional, strict=True))
        outputs = self._session.run(self._output_names, {n: arrays[n] for n in self._input_names})
        return dict(zip(self._output_names, outputs, strict=True))


class OnnxEngine(StepEngine):
    """Runs the graphs of `model`. It is thread-safe."""

    def __init__(self, model: StoredModel) -> None:
        self.settings, self.shortlist_size = model.config.settings, model.config.shortlist_size
        self._graphs, self.generation = model.graphs, model.config.generation
        weights = model.weights | run_prepare_graph(model.graphs["prepare"], model.weights)
        self._pending_weights = {
            name: {weight: weights[weight] for weight in graph.weight_names}
            for name, graph in model.graphs.items()
            if name != "prepare"
        }
        """Of each graph that is not open. Its session copies those that no other graph reads."""
        counts = Counter(name for each in self._pending_weights.values() for name in each)
        self._shared_weights = {name: weights[name] for name in counts if counts[name] > 1}
        self._runners: dict[str, _GraphRunner] = {}
        self._locks = {name: threading.Lock() for name in self._pending_weights}
        is_extractive = self.settings.strategy == "extract"
        self._main_graphs = tuple(v1.HEAD_GRAPH_OUTPUTS) if is_extractive else _SEARCH_GRAPHS
        self._is_large = (
            sum(weight.nbytes for weight in model.weights.values()) > _LARGE_MODEL_BYTES
        )
        if self._is_large:  # its graphs open on first use, when `model.weights` can be freed
            self.prefers_wide_buckets, self.max_batch_positions = True, _LARGE_MODEL_BATCH_POSITIONS
            self.window_scale = 1 / 8  # so that no thread idles while another ends a long window
        else:
            self._open_main_graphs()

    def _open_main_graphs(self) -> None:
        """Open them in parallel. Any other graph is opened on first use."""
        if names := [name for name in self._main_graphs if name not in self._runners]:
            with ThreadPoolExecutor(len(names)) as pool:
                list(pool.map(self._open, names))
            if self._is_large:
                release_free_memory()

    def _open(self, name: str) -> _GraphRunner:
        with self._locks[name]:
            if name not in self._runners:
                weights, model = self._pending_weights[name], self._graphs[name].onnx
                session = open_session(
                    model, weights, self._shared_weights, shares_arena=self._is_large
                )
                self._runners[name] = _GraphRunner(session, _INPUT_NAMES[name])
                del self._pending_weights[name]
        return self._runners[name]

    def run_head(self, name: str, inputs: ScoringInputs) -> list[Floats]:
        return list(self._open(name).run({}, inputs).values())

    def encode(self, inputs: EncoderInputs) -> EncoderOutput:
        self._open_main_graphs()
        outputs: Arrays = {}
        # The int8 LSTM shares one scale across its batch, and a Transformer skips the padding, so
        # each document runs alone.
        for row in range(count := len(inputs.ids)):
            fields = (field[row : row + 1] for field in inputs)
            for name, value in self._open("encode").run({}, fields).items():
                if not row:
                    outputs[name] = np.empty((count, *value.shape[1:]), value.dtype)
                outputs[name][row] = value[0]
        memory = {n: value for n, value in outputs.items() if n.startswith(v1.MEMORY_PREFIX)}
        state = {name: value for name, value in outputs.items() if name not in memory}
        return memory, self._read_start_tokens(memory, state)

    def _read_start_tokens(self, memory: Arrays, state: Arrays) -> Arrays:
        """Advance `state` to its last start token. These steps ignore their inputs."""
        while _UNREAD_START_TOKENS in state and state[_UNREAD_START_TOKENS].max() > 1:
            shape = *state[_UNREAD_START_TOKENS].shape[:2], RECENT_TOKEN_COUNT
            ids, recent_ids = np.zeros(shape[:2], np.int64), np.zeros(shape, np.int64)
            inputs = DecoderStepInputs(ids, recent_ids, countdown=ids)
            _, _, state = self.step(memory, state, inputs, banned_ids=recent_ids, count=1)
        return state

    def step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, banned_ids: Ints, count: int
    ) -> tuple[Floats, Ints, Arrays]:
        outputs = self._open("step").run(memory | state, (*inputs, banned_ids, np.array(count)))
        probabilities, ids = map(outputs.__getitem__, v1.STEP_OUTPUTS)
        return probabilities, ids, {name: outputs[v1.NEXT_PREFIX + name] for name in state}

    def explain_step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, next_ids: tuple[Ints, Ints]
    ) -> tuple[TokenAttribution, Arrays]:
        outputs = self._open("explain").run(memory | state, (*inputs, *next_ids))
        attribution = TokenAttribution(*map(outputs.__getitem__, v1.EXPLAIN_OUTPUTS))
        return attribution, {name: outputs[v1.NEXT_PREFIX + name] for name in state}
