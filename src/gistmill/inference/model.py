"""`load` and `Model`: the public interface for summarizing."""

import os
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gistmill.config.generation import GenerationOptions
from gistmill.corpus.documents import Texts, read_parsed_documents
from gistmill.corpus.frames import build_column, is_missing, is_polars_expression
from gistmill.corpus.reader import Input
from gistmill.decoding.engine import Engine
from gistmill.document.combination import combine_documents
from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.document.parsing import parse_text
from gistmill.engines.onnx import OnnxEngine
from gistmill.errors import GistmillError, check_positive_integers
from gistmill.extras import require_extra
from gistmill.inference.batching import map_windows
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.inference.registry import get_portable_name, resolve_model_directory
from gistmill.inference.scoring import create_passage_scorer
from gistmill.inference.summary import Summary
from gistmill.knowledge.concepts import Concept
from gistmill.knowledge.topics import Topic
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.preprocessing.selection import select_salient
from gistmill.storage.model_config import StoredModel
from gistmill.storage.model_directory import read_fingerprint, read_model
from gistmill.text.words import tokenize_words


class ModelReference(NamedTuple):
    """The arguments that load a model in another process. They are all that its pickle holds."""

    name: str
    device: str
    exact: bool
    threads: int | None
    fingerprint: int
    """It changes on retraining, which invalidates a cache that is keyed by the pickle."""


class Model:
    """A thread-safe summarizer that pickles by reference. `gistmill.load` creates one."""

    def __init__(
        self,
        directory: Path,
        pipeline: SummarizationPipeline,
        thread_count: int,
        reference: ModelReference | None = None,
    ) -> None:
        self.directory, self.pipeline, self.thread_count = directory, pipeline, thread_count
        self.config, self.settings = pipeline.config, pipeline.config.settings
        self.adapted_to, self._reference = pipeline.config.adapted_to, reference

    def __repr__(self) -> str:
        return f"<gistmill.Model {self.directory}>"

    def __getstate__(self) -> dict[str, ModelReference]:
        if self._reference is None:
            raise TypeError("Only a Model that gistmill.load created can be pickled.")
        return {"_reference": self._reference}

    if not TYPE_CHECKING:  # given a __getattr__, a type checker accepts any misspelled name

        def __getattr__(self, name: str) -> object:
            """Load an unpickled model on first use. An error in unpickling would hang a `Pool`."""
            if vars(self).keys() != {"_reference"} or name.startswith("_"):
                return object.__getattribute__(self, name)
            vars(self).update(vars(_load_reference(self._reference)))
            return getattr(self, name)

    def summarize(self, text: str | None, *, format: str | None = None, **options: Any) -> Summary:
        """Summarize one document.

        Args:
            text: The document. None, NaN or `pandas.NA` gives an empty summary.
            format: `text`, `markdown`, `html`, `email`, `subtitles` or `transcript`. By default
                plain text, unless it is recognizably HTML or subtitles.
            **options: One size: `sentences`, `ratio` or `length`, a target in words. The limits
                `max_words` and `max_bytes`. `focus`, a topic or question; `by_section`; `verify`,
                to check each sentence by entailment; `beam`, the beam size; `draws`, the number of
                samples for minimum Bayes risk decoding; and `truncate`, to read only the start.

        Raises:
            GistmillError: If `text` is not a string or is too long, or an option is out of range.
        """
        document = parse_text("" if is_missing(text) else _check_text(text), format)
        return self.pipeline.summarize([document], GenerationOptions(**options))[0]

    async def summarize_async(self, text: str | None, **options: Any) -> Summary:
        """Run `summarize` on a thread, so that the event loop is not blocked."""
        import asyncio

        return await asyncio.to_thread(self.summarize, text, **options)

    def summarize_many(
        self, texts: Texts, *, format: str | None = None, progress: bool = False, **options: Any
    ) -> Iterator[Summary]:
        """Yield what `summarize` returns for each document: lazily, in order, and on all cores.

        Args:
            texts: An iterable of strings, `Path`s or mappings; a `Path`; an `Input`; a data frame.
            format: As for `summarize`. It overrides that of an `Input`.
            progress: Show a progress bar on stderr.
            **options: As for `summarize`.

        Raises:
            GistmillError: At the first document that can't be read.
        """
        summarize = partial(self.pipeline.summarize, options=GenerationOptions(**options))
        documents = _read_texts(texts, format, "summarize_many")
        window_scale = self.pipeline.engine.window_scale
        summaries = map_windows(summarize, documents, self.thread_count, window_scale=window_scale)
        if not progress:
            return summaries
        from tqdm import tqdm

        total = len(texts) if isinstance(texts, Sized) else None
        return iter(tqdm(summaries, "Summarizing", total, unit="doc"))

    def summarize_column(self, column: Any, **options: Any) -> Any:
        """Return the text of each summary, as a column of the same library and length.

        Args:
            column: A pandas or Polars series, a Polars expression, or an Arrow array. Any other
                input of `summarize_many` gives a list. A missing value gives an empty string.
            **options: As for `summarize_many`.

        Raises:
            GistmillError: At the first value that is neither text nor missing.
        """
        if is_polars_expression(column):
            return column.map_batches(
                lambda series: self.summarize_column(series, **options), str, is_elementwise=True
            )
        texts = [summary.text for summary in self.summarize_many(column, **options)]
        return build_column(column, "summary", texts)

    def summarize_combined(
        self, texts: Texts, *, format: str | None = None, **options: Any
    ) -> Summary:
        """Return one summary of all `texts`, which makes no point twice.

        The arguments are those of `summarize_many`. Each source names its document, by file name or
        else by position from 1, and indexes that document's own text.

        Raises:
            GistmillError: If a document can't be read, or together they are too long.
        """
        generation_options = GenerationOptions(**options)
        document = combine_documents(_read_texts(texts, format, "summarize_combined"))
        return self.pipeline.summarize([document], generation_options)[0]

    def concepts(self, word: str) -> list[Concept]:
        """Return the concepts of `word` by prior. Raises `GistmillError` if the model has none."""
        if self.config.concepts is None:
            raise self._build_disabled_error("concepts")
        return self.config.concepts.get_candidates(_check_text(word))

    def topics(self, text: str | None = None) -> list[Topic]:
        """Return every topic, by its share of `text` or else of the training documents.

        Raises `GistmillError` if the model has no topics.
        """
        if (model := self.config.topics) is None:
            raise self._build_disabled_error("topics")
        if text is None:
            return model.rank_topics(model.shares)
        words = select_salient(
            Content(parse_text(_check_text(text))), self.settings.source_words
        ).words
        return model.rank_topics(model.infer_from_words([words])[0])

    def _build_disabled_error(self, part: str) -> GistmillError:
        name = self.directory.name
        return GistmillError(
            f"The model {name} has no {part}. Train one with --set {part}.enabled=true."
        )


def _check_text(text: object) -> str:
    if not isinstance(text, str):
        raise GistmillError(f"A document must be a str, not {type(text).__name__}.")
    return text


def _read_texts(texts: Texts, format_name: str | None, method: str) -> Iterator[Document]:
    if isinstance(texts, str | bytes):
        raise GistmillError(f"{method} takes many texts. For one, call summarize.")
    if format_name is not None:
        texts = replace(texts if isinstance(texts, Input) else Input(texts), format=format_name)
    return read_parsed_documents(texts)


def _assemble_pipeline(
    model: StoredModel, create_engine: Callable[[], Engine]
) -> SummarizationPipeline:
    with ThreadPoolExecutor(1) as pool:  # an engine releases the GIL while it loads
        engine = pool.submit(create_engine)
        tokenizer = create_tokenizer(model.config)
        # This call builds the lazy tables meanwhile.
        tokenizer.build_encoder_inputs([tokenizer.encode(tokenize_words("A start."), 3)], 3)
    scorer = create_passage_scorer(model, engine.result())
    return SummarizationPipeline(model.config, tokenizer, engine.result(), scorer=scorer)


def create_pipeline(
    model: StoredModel, device: str = "cpu", exact: bool = False
) -> SummarizationPipeline:
    """Return the pipeline of `model`. `device` and `exact` choose the engine, as in `load`."""
    config = model.config
    if config.generation is not None:
        config.generation.check_supported()
    if config.subwords is not None:
        require_extra("pretrained", "A model with a subword tokenizer", module="tokenizers")
    if device == "cpu" and not exact:
        return _assemble_pipeline(model, partial(OnnxEngine, model))
    require_extra("train", "Running the network in PyTorch")
    from gistmill.engines.cuda import CudaEngine
    from gistmill.engines.pytorch import TorchEngine
    from gistmill.network.summarizer import create_network

    config = config.remove_shortlist() if exact else config
    network = create_network(config, model.weights | (model.float32_weights or {}))
    engine_class = CudaEngine if device == "cuda" else TorchEngine
    engine = engine_class(network, config.shortlist_size, device, config.generation)
    pipeline = _assemble_pipeline(model._replace(config=config), lambda: engine)
    return replace(pipeline, replicates_generate=model.float32_weights is not None)


def load(
    model: str | os.PathLike[str] = "article",
    *,
    device: str = "cpu",
    exact: bool = False,
    threads: int | None = None,
) -> Model:
    """Load a model.

    Args:
        model: `article`, `headline`, or the directory or hub name (`owner/name`) of a gistmill
            model, a T5 or a BART.
        device: `cpu`, or `cuda` to run in PyTorch on a GPU.
        exact: Run in PyTorch, with neither int8 arithmetic nor a shortlist.
        threads: The number of threads of `summarize_many`. By default, one per core.

    Raises:
        GistmillError: If the model is missing or damaged, or a required extra is not installed.
    """
    if (device := str(device).lower()) not in ("cpu", "cuda"):
        raise GistmillError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    check_positive_integers(threads=threads)
    directory = resolve_model_directory(model)
    default_threads = os.process_cpu_count() if device == "cpu" and not exact else 1
    pipeline = create_pipeline(read_model(directory, exact), device, exact)
    name = get_portable_name(model, directory)
    reference = ModelReference(name, device, exact, threads, read_fingerprint(directory))
    return Model(directory, pipeline, threads or default_threads or 1, reference)


@lru_cache(maxsize=4)
def _load_reference(reference: ModelReference) -> Model:
    """A worker receives `reference` with each task, and loads its model once."""
    name, device, exact, threads, _ = reference
    model = load(name, device=device, exact=exact, threads=threads)
    if model._reference != reference:
        raise GistmillError(
            f"The weights or settings of {name} changed after it was loaded. Load it again; for a "
            "hub model, give every machine the same commit with NAME@REVISION."
        )
    return model
