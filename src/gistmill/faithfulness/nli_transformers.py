"""Run an NLI cross-encoder in transformers, in large bfloat16 batches for a GPU."""

from collections.abc import Sequence

import numpy as np
from transformers import AutoModelForSequenceClassification, BatchEncoding
from transformers.utils.import_utils import is_torch_cuda_available

from gistmill.arrays import Floats
from gistmill.errors import GistmillError
from gistmill.faithfulness.nli_checkpoint import NliCheckpoint

_MAX_BATCH_SIZE = 1024
_MAX_BATCH_TOKEN_COUNT = 128 * _MAX_BATCH_SIZE


class TransformersEntailmentScorer:
    """Runs `checkpoint` on the PyTorch `device`, in the precision `dtype`."""

    def __init__(self, checkpoint: NliCheckpoint, device: str, dtype: str = "bfloat16") -> None:
        if device == "cuda" and not is_torch_cuda_available():
            raise GistmillError("PyTorch finds no CUDA GPU. Use device 'cpu'.")
        self._checkpoint, self._device = checkpoint, device
        model = AutoModelForSequenceClassification.from_pretrained(
            checkpoint.directory, dtype=dtype, use_safetensors=True
        )
        self._model = model.to(device).eval().requires_grad_(False)

    def score_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        return self.classify_pairs(pairs)[:, 0]

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        encodings, config = self._checkpoint.encode_pairs(pairs), self._checkpoint.config
        lengths = np.array([len(encoding) for encoding in encodings])
        order, scores = np.argsort(-lengths), np.empty((len(pairs), 2), np.float32)
        while len(order):
            width = int(lengths[order[0]])
            batch_size = min(_MAX_BATCH_SIZE, _MAX_BATCH_TOKEN_COUNT // width)
            indices, order = order[:batch_size], order[batch_size:]
            batch = [encodings[index] for index in indices]
            for encoding in batch:
                encoding.pad(width, pad_id=config.get("pad_token_id") or 0)
            fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
            if config.get("type_vocab_size", 0) > 1:
                fields["token_type_ids"] = "type_ids"
            arrays = {
                name: np.array([getattr(encoding, field) for encoding in batch])
                for name, field in fields.items()
            }
            logits = self._model(**BatchEncoding(arrays, tensor_type="pt").to(self._device)).logits
            probabilities = logits.float().softmax(-1).cpu().numpy()
            scores[indices] = self._checkpoint.select_labels(probabilities)
        return scores
