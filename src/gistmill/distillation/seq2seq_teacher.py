"""A T5 or BART teacher, on the engine that `gistmill.load` chooses."""

import os
from collections.abc import Sequence
from dataclasses import replace

from gistmill.config.generation import GenerationOptions
from gistmill.distillation.teacher import PLACEHOLDER, LabelOptions, Reply, hash_files, hash_values
from gistmill.document.document import Block, Document
from gistmill.errors import GistmillError
from gistmill.inference.generation import PreparedDocument, SummaryGenerator
from gistmill.inference.model import load
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.storage.format_v1 import TOKENIZER_FILE, WEIGHTS_FILE
from gistmill.text.subwords import SubwordVocabulary

_BATCH_HYPOTHESES = {"cpu": 32, "cuda": 1024}
_MIN_DOCUMENT_TOKENS = 32


class Seq2SeqTeacher:
    """Implements `Teacher` for the hub or local checkpoint `name`, on `device`."""

    def __init__(self, name: str, device: str) -> None:
        model = load(name, device=device)
        config, settings, subwords = model.config, model.settings, model.config.subwords
        assert subwords is not None
        # The checkpoint's prefix moves from the tokenizer to the default prompt.
        self._subwords = SubwordVocabulary(
            subwords.serialized, subwords.special_ids, subwords.size, prompt=""
        )
        config = replace(config, subwords=self._subwords)
        self._generator = SummaryGenerator(
            config, create_tokenizer(config), model.pipeline.engine, replicates_generate=True
        )
        self.name = name
        self.fingerprint = hash_values(
            hash_files(model.directory / file for file in (WEIGHTS_FILE, TOKENIZER_FILE)),
            config.generation,
            [settings.no_repeat, settings.length_penalty, settings.early_stop],
        )
        max_tokens = max(LabelOptions.max_tokens, settings.summary_words, settings.min_length + 1)
        self.default_options = LabelOptions(
            subwords.prompt + PLACEHOLDER, settings.min_length, max_tokens, settings.beam
        )
        self.batch_size = max(1, _BATCH_HYPOTHESES[device] // settings.beam)
        self.worker_count = (os.process_cpu_count() or 1) if device == "cpu" else 1

    def _count_document_tokens(self, options: LabelOptions) -> int:
        """Return how many tokens of a document fit beside the prompt."""
        config = self._generator.config
        transformer, max_tokens = config.transformer, config.settings.source_words
        if transformer and transformer.position_encoding == "absolute":
            max_output_tokens = transformer.decoder.positions - transformer.start_token_count - 1
            if options.max_tokens > max_output_tokens:
                raise GistmillError(
                    f"max_tokens must be at most {max_output_tokens:,} for {self.name}, "
                    f"not {options.max_tokens:,}."
                )
        prompt_tokens = len(self._subwords.encode_summary(options.format_prompt(" ")))
        token_count = (max_tokens - prompt_tokens) // options.prompt.count(PLACEHOLDER) - 4
        if token_count < _MIN_DOCUMENT_TOKENS:
            raise GistmillError(
                f"prompt has {prompt_tokens:,} tokens, and {self.name} reads {max_tokens:,} "
                "including the document. Shorten prompt."
            )
        return token_count

    def _prepare_input(
        self, document: str, max_tokens: int, options: LabelOptions
    ) -> PreparedDocument:
        """Truncate `document` to `max_tokens` first, so that the end of the prompt is kept."""
        text = " ".join(document.split())
        _, spans, is_complete = self._subwords.encode_document(text, max_tokens)
        text = options.format_prompt(text if is_complete else text[: spans[-1][1]])
        prepared = self._generator.prepare_document(
            Document(text, [Block("paragraph", 0, len(text))]), GenerationOptions(truncate=True)
        )
        assert prepared is not None
        lengths = {"min_length": options.min_tokens, "max_length": options.max_tokens}
        return prepared._replace(targets=prepared.targets._replace(**lengths))

    def generate_replies(self, documents: Sequence[str], options: LabelOptions) -> list[Reply]:
        max_tokens, replies = self._count_document_tokens(options), {}
        inputs = {i: self._prepare_input(d, max_tokens, options) for i, d in enumerate(documents)}
        search_options = GenerationOptions(beam=options.beam, draws=0)
        for index, candidates in self._generator.search_candidates(inputs, search_options):
            best = next(candidates)
            replies[index] = Reply(
                self._subwords.decode(best.token_ids).strip(),
                "finished" if best.is_finished else "truncated",
                inputs[index].source.token_count,
                len(best.token_ids),
            )
        return [replies[index] for index in inputs]
