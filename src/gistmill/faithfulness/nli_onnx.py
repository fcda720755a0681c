"""Run an NLI cross-encoder in ONNX Runtime on a CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from safetensors import SafetensorError

from gistmill.arrays import Floats
from gistmill.errors import GistmillError
from gistmill.faithfulness.nli_checkpoint import CONFIG_FILE, WEIGHTS_FILE, NliCheckpoint
from gistmill.faithfulness.nli_graph import NliGraph
from gistmill.runtime.session import open_session


class OnnxEntailmentScorer:
    """Runs `checkpoint` in 8 bits on `thread_count` threads. It is thread-safe.

    Each pair runs alone: that needs no padding, and no score depends on another pair.
    """

    def __init__(self, checkpoint: NliCheckpoint, thread_count: int) -> None:
        self._checkpoint, self._thread_count = checkpoint, thread_count
        try:
            self._graph = NliGraph(checkpoint)
            model = self._graph.build_model()
        except (SafetensorError, OSError, KeyError, TypeError) as error:
            raise GistmillError(
                f"{checkpoint.name} can't be loaded from its {CONFIG_FILE} and {WEIGHTS_FILE}: "
                f"{error}."
            ) from None
        self._session = open_session(model)

    def _compute_label_probabilities(self, pair: tuple[str, str]) -> Floats:
        """Return the probability of each label for `pair`, in the order of `id2label`."""
        [encoding] = self._checkpoint.encode_pairs([pair])
        inputs = self._graph.build_inputs(encoding.ids, encoding.type_ids)
        return np.asarray(self._session.run(None, inputs)[0][0])

    def score_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        return self.classify_pairs(pairs)[:, 0]

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        distinct = sorted(set(pairs), key=lambda pair: -sum(map(len, pair)))
        with ThreadPoolExecutor(self._thread_count) as pool:
            rows = pool.map(self._compute_label_probabilities, distinct, buffersize=256)
            scores = dict(zip(distinct, rows, strict=True))
        return self._checkpoint.select_labels(np.array([scores[p] for p in pairs], np.float32))
