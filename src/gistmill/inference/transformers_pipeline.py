"""`gistmill.pipeline`: the interface of the summarization pipeline of `transformers` 4."""

import copy
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, overload

from gistmill.config.generation import GenerationOptions
from gistmill.corpus.documents import read_parsed_documents
from gistmill.corpus.reader import Input
from gistmill.document.document import Document
from gistmill.errors import GistmillError
from gistmill.inference.batching import MAX_WINDOW_DOCUMENTS, map_windows
from gistmill.inference.model import Model, load
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.inference.pipeline_arguments import PipelineArguments, parse_arguments
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import read_manifest
from gistmill.text.words import count_words

type Result = list[dict[str, str]]

_T5_ALIAS = re.compile(r"t5-(small|base|large|3b|11b)")
"""The hub still accepts these names without their owner."""
_TOKENIZATION_SPACE = re.compile(r" (?=[.,?!]|n't|'(?:m|s|ve|re))")
_MIN_LENGTH_FACTORS = 1.2, 1.6, 2.5
"""Multiples of `min_length` to try as the target length, since a target is met only roughly."""


@dataclass(frozen=True)
class TransformersPipeline:
    """A callable that `gistmill.pipeline` creates. It is thread-safe, and can be pickled."""

    model: Model
    defaults: dict[str, Any]

    @overload
    def __call__(self, inputs: str | Collection[str], **arguments: Any) -> Result: ...
    @overload
    def __call__(self, inputs: Iterator[str], **arguments: Any) -> Iterator[Result]: ...
    def __call__(self, inputs: Iterable[str], **arguments: Any) -> Result | Iterator[Result]:
        """Return a `{"summary_text": ...}` for each of `inputs`.

        Args:
            inputs: A text, or a collection of texts. For a generator or a `KeyDataset`, the result
                is lazy, and yields a one-element list per text.
            **arguments: The fields of `PipelineArguments`. They override those of `pipeline`.

        Raises:
            GistmillError: If an input is not text, or an argument is invalid or unsupported.
        """
        parsed = parse_arguments(self.defaults, arguments)
        is_lazy = hasattr(inputs, "__getitem__") and not isinstance(inputs, Collection)
        if isinstance(inputs, str | bytes):
            inputs = [inputs]
        source = Input(iter(inputs) if is_lazy else inputs, format="text")
        results = map_windows(
            partial(_summarize_window, _configure_pipeline(self.model.pipeline, parsed), parsed),
            read_parsed_documents(source),
            self.model.thread_count,
            parsed.batch_size or MAX_WINDOW_DOCUMENTS,
            self.model.pipeline.engine.window_scale,
        )
        return ([r] for r in results) if isinstance(source.data, Iterator) else list(results)


def _configure_pipeline(
    base: SummarizationPipeline, arguments: PipelineArguments
) -> SummarizationPipeline:
    """Return a copy of `base` that shares its weights, and decodes as `arguments` specify."""
    config = arguments.apply_to(base.config)
    engine: Any = copy.copy(base.engine)  # every engine is also a `StepDecoder`
    engine.settings, engine.generation = config.settings, config.generation
    return replace(base, config=config, engine=engine, replicates_generate=bool(config.generation))


def _summarize_window(
    summarizer: SummarizationPipeline, arguments: PipelineArguments, documents: list[Document]
) -> Result:
    options, min_words = GenerationOptions(truncate=arguments.truncates), 0
    if not summarizer.replicates_generate:
        min_words = arguments.min_length or arguments.min_new_tokens or 0
        options = replace(options, max_words=arguments.max_length or arguments.max_new_tokens)
    results = []
    for document, summary in zip(documents, summarizer.summarize(documents, options), strict=True):
        text = summary.text
        for factor in _MIN_LENGTH_FACTORS:
            if count_words(text) < min_words:
                length = round(min(factor * min_words, options.max_words or math.inf))
                [longer] = summarizer.summarize([document], replace(options, length=length))
                text = max(text, longer.text, key=count_words)
        text = text.replace("\n", " ")
        if arguments.clean_up_tokenization_spaces:
            text = _TOKENIZATION_SPACE.sub("", text.replace(" ' ", "'"))
        results.append({"summary_text": text})
    return results


def _convert_device(device: object) -> str:
    """Return the `device` of `load` for a device index, a name or a `torch.device`."""
    match str(device).lower():
        case "none" | "-1" | "cpu":
            return "cpu"
        case "0" | "cuda" | "cuda:0":
            return "cuda"
    raise GistmillError(
        f"device must be -1, 'cpu', 0, 'cuda' or 'cuda:0', not {device!r}. "
        "Select another GPU with CUDA_VISIBLE_DEVICES."
    )


def _load_model(
    model: str | os.PathLike[str] | Model, revision: str | None, device: object, exact: bool | None
) -> Model:
    if isinstance(model, Model):
        if (revision, device, exact) != (None, None, None):
            raise GistmillError("revision, device and exact can't change a model that is loaded.")
        return model
    device_name = _convert_device(device)
    if isinstance(model, str) and _T5_ALIAS.fullmatch(model) and not os.path.exists(model):
        model = f"google-t5/{model}"
    name = model if revision is None else f"{model}@{revision}"
    if exact is None:
        exact = read_manifest(resolve_model_directory(name)).has_float32_weights
    return load(name, device=device_name, exact=exact)


def pipeline(
    task: str | None = "summarization",
    model: str | os.PathLike[str] | Model | None = None,
    *,
    tokenizer: str | os.PathLike[str] | None = None,
    revision: str | None = None,
    device: object = None,
    exact: bool | None = None,
    **defaults: Any,
) -> TransformersPipeline:
    """Create a summarizer that is called as the pipeline of `transformers` 4 is.

    Args:
        task: Only `summarization`.
        model: A `Model`, or anything that `load` takes. By default, `article`.
        tokenizer: If given, it must equal `model`.
        revision: A branch, tag or commit of a hub repository.
        device: -1 or `cpu`; 0, `cuda` or `cuda:0`; or such a `torch.device`.
        exact: As for `load`. By default, true for a T5 or BART checkpoint, which then writes the
            tokens that `transformers` does.
        **defaults: The defaults of each call's arguments, such as `max_length`.

    Raises:
        GistmillError: If the model can't be loaded, or an argument is invalid or unsupported.
    """
    if task not in ("summarization", None):
        raise GistmillError(f"task must be 'summarization', not {task!r}.")
    arguments = parse_arguments(defaults)
    if not isinstance(model, str | os.PathLike | Model | None):
        raise GistmillError(
            f"model must be a name, a directory or a gistmill.Model, not {type(model).__name__}. "
            "Save a transformers model and its tokenizer with save_pretrained, and give that "
            "directory."
        )
    if tokenizer not in (None, model):
        raise GistmillError("tokenizer must equal model or be omitted: a model uses its own.")
    loaded = _load_model("article" if model is None else model, revision, device, exact)
    arguments.apply_to(loaded.config)  # an unsupported default fails here, not at the first call
    return TransformersPipeline(loaded, defaults)
