"""Run the decoder on batches of passages, and choose among its hypotheses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gistmill.config.generation import GenerationOptions
from gistmill.decoding.engine import Engine, Generation, Hypothesis, SearchBatch
from gistmill.document.content import Content
from gistmill.document.document import Block, Document
from gistmill.faithfulness.deletions import measure_dateline
from gistmill.faithfulness.repair import apply_guard
from gistmill.inference.antecedents import resolve_opening
from gistmill.inference.attribution import (
    add_speaker_label,
    attribute_words,
    find_sources,
    format_speaker_label,
)
from gistmill.inference.batching import compute_padded_length, split_evenly
from gistmill.inference.draft import Draft, DraftSentence
from gistmill.inference.length import (
    FittedSummary,
    LengthLimit,
    LengthTargets,
    compute_length_targets,
    fit_to_limit,
)
from gistmill.inference.summary import Sentence, Word
from gistmill.preprocessing.features import NO_TARGET_LENGTH
from gistmill.preprocessing.selection import SentenceSelector, select_lead, select_salient
from gistmill.preprocessing.tokenizer import EncodedSource, Tokenizer
from gistmill.storage.model_config import ModelConfig
from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import CandidateSummary, OutputSentence
from gistmill.text.words import Passage

RETRY_BEAM_SIZE = 12
LIMIT_RETRY_FACTOR = 0.75
"""Scales the target length after no hypothesis met the limit."""
_POSITIONS_PER_HYPOTHESIS = 64
"""The fixed cost of a hypothesis, in source positions."""


class PreparedDocument(NamedTuple):
    content: Content
    source: EncodedSource
    limit: LengthLimit
    targets: LengthTargets
    is_short: bool = False
    """Whether it is no longer than the shortest training summaries, and is its own summary."""
    is_unconstrained: bool = False
    """Whether only the checkpoint's own generation settings apply."""

    def scale_target(self, factor: float | None) -> PreparedDocument:
        """Return a copy with `factor` times the target length, or with no target for None."""
        target_length = NO_TARGET_LENGTH
        if factor is not None:
            target_length = max(1, int(factor * self.targets.target_length))
        return self._replace(targets=self.targets._replace(target_length=target_length))


@dataclass(frozen=True)
class SummaryGenerator:
    """No result depends on the other documents of a call."""

    config: ModelConfig
    tokenizer: Tokenizer
    engine: Engine
    replicates_generate: bool = False
    """Whether to write the tokens of `generate` in `transformers`, unless a length is given."""

    def prepare_document(
        self, document: Document, options: GenerationOptions
    ) -> PreparedDocument | None:
        """Select, encode and measure the content of `document`. Returns None if it has no words."""
        has_length = any([options.max_words, options.max_bytes, options.length, options.by_section])
        generation = self.config.generation if self.replicates_generate and not has_length else None
        if generation is not None and not document.is_extracted:  # `generate` reads every character
            document = replace(document, blocks=[Block("paragraph", 0, len(document.text))])
        content, max_tokens = Content(document), self.config.settings.source_words
        max_words = (
            None
            if options.truncate
            else self.tokenizer.count_fitting_words(content.text, max_tokens)
        )
        select: SentenceSelector = select_lead if max_words is None else select_salient
        if not (passage := select(content, max_words or max_tokens)).words:
            return None
        if generation is None:
            return self.prepare_passage(content, passage, options)
        source = self.tokenizer.encode(passage, max_tokens, options.truncate or passage.is_complete)
        size, limit = _measure_passage(source.passage, content), LengthLimit()
        target, _, _ = compute_length_targets(self.config, source.token_count, size, size, None)
        targets = LengthTargets(target, generation.max_tokens - 1, self.config.settings.min_length)
        return PreparedDocument(content, source, limit, targets, is_unconstrained=True)

    def prepare_passage(
        self, content: Content, passage: Passage, options: GenerationOptions
    ) -> PreparedDocument:
        """Encode and measure the non-empty `passage` of `content`, without any dateline."""
        if self.config.settings.guard != "off":
            sentence = passage.words[: passage.sentence_ends[0]]
            passage = passage.skip_words(measure_dateline(sentence) % len(sentence))
        source = self.tokenizer.encode(passage, self.config.settings.source_words)
        size, length = _measure_passage(source.passage, content), source.token_count
        limit = LengthLimit(options.max_words, options.max_bytes).combine(size)
        targets = compute_length_targets(self.config, length, size, limit, options.length)
        is_short = source.passage.is_complete and length <= self.config.lengths.min_summary_length
        return PreparedDocument(content, source, limit, targets, is_short and limit == size)

    def _compute_width(self, document: PreparedDocument, options: GenerationOptions) -> int:
        settings = self.config.settings
        hypothesis_count = max(options.resolve_search_sizes(settings))
        token_count = document.source.token_count
        if self.engine.prefers_wide_buckets and token_count > _POSITIONS_PER_HYPOTHESIS:
            power_of_two = 1 << (token_count - 1).bit_length()
            return max(min(power_of_two, settings.source_words), hypothesis_count)
        return compute_padded_length(token_count, settings.source_words, hypothesis_count)

    def build_batch(
        self, documents: Sequence[PreparedDocument], options: GenerationOptions
    ) -> tuple[SearchBatch, list[list[str]]]:
        """Return the batch of `documents` of one bucket, and each one's extra tokens."""
        sources, width = [d.source for d in documents], self._compute_width(documents[0], options)
        inputs, extra_tokens = self.tokenizer.build_encoder_inputs(sources, width)
        targets, maxima, minima = np.array([document.targets for document in documents]).T
        banned_ids = (
            None if documents[0].is_unconstrained else self.tokenizer.find_banned_ids(sources)
        )
        return SearchBatch(
            inputs, targets, maxima, minima if minima.any() else None, banned_ids
        ), extra_tokens

    def search_candidates(
        self, documents: Mapping[int, PreparedDocument], options: GenerationOptions
    ) -> Iterator[tuple[int, Iterator[CandidateSummary]]]:
        """Yield each key of `documents` with its hypotheses, best first."""
        buckets: dict[int, list[int]] = defaultdict(list)
        for key, document in documents.items():
            buckets[self._compute_width(document, options)].append(key)
        hypothesis_count = max(options.resolve_search_sizes(self.config.settings))
        for width, bucket in buckets.items():
            cost = (width + _POSITIONS_PER_HYPOTHESIS) * hypothesis_count
            for keys in split_evenly(bucket, cost, self.engine.max_batch_positions):
                batch, extra_tokens = self.build_batch([documents[key] for key in keys], options)
                generations = self.engine.generate(batch, options)
                for key, generation, extras in zip(keys, generations, extra_tokens, strict=True):
                    yield key, self._rank_candidates(generation, extras)

    def _rank_candidates(
        self, generation: Generation, extra_tokens: list[str]
    ) -> Iterator[CandidateSummary]:
        def decode(hypothesis: Hypothesis) -> CandidateSummary:
            ids, log_probability, is_finished = hypothesis
            candidate = self.tokenizer.decode(ids, extra_tokens, is_finished)
            return candidate._replace(log_probability=log_probability)

        if not generation.samples:
            return map(decode, generation.hypotheses)
        from gistmill.decoding.mbr import rerank_by_mbr  # ROUGE is slow to import

        return map(
            decode,
            rerank_by_mbr(generation, lambda h: "\n".join(map(" ".join, decode(h).sentences))),
        )

    def generate_summaries(
        self, documents: Mapping[int, PreparedDocument], options: GenerationOptions
    ) -> dict[int, FittedSummary]:
        """Return the guarded summary of each of `documents` that has one within its limit."""

        def choose_summaries(
            chosen: Mapping[int, PreparedDocument], beam_size: int
        ) -> dict[int, FittedSummary]:
            searches = self.search_candidates(chosen, replace(options, beam=beam_size))
            results = ((key, self._choose_summary(chosen[key], found)) for key, found in searches)
            return {key: result for key, result in results if result is not None}

        beam_size, _ = options.resolve_search_sizes(self.config.settings)
        results = choose_summaries(documents, beam_size)
        if self.config.settings.guard == "words" and beam_size < RETRY_BEAM_SIZE:
            # A source sentence is a poor headline, so search for a faithful one with a wider beam.
            repaired = {k: documents[k] for k, r in results.items() if r.candidate.is_repaired}
            results |= choose_summaries(repaired, RETRY_BEAM_SIZE)
        overlong = {
            key: d.scale_target(LIMIT_RETRY_FACTOR)
            for key, d in documents.items()
            if key not in results
        }
        return results | choose_summaries(overlong, max(beam_size, RETRY_BEAM_SIZE))

    def _choose_summary(
        self, document: PreparedDocument, candidates: Iterator[CandidateSummary]
    ) -> FittedSummary | None:
        if document.is_unconstrained:  # an unfinished last sentence is kept
            best = next(candidates)
            result = self.fit_candidates(document, [best._replace(is_finished=True)])
            result = result or FittedSummary([], "model", best)
            return result._replace(ending="model" if best.is_finished else "phrase")
        aligner = Aligner(document.source.passage, self.config.vocabulary)
        guard, target_length = self.config.settings.guard, document.targets.target_length
        has_lead = not document.content.has_several_speakers
        candidates = apply_guard(candidates, guard, aligner, target_length, has_lead)
        if guard != "off":
            resolved = (resolve_opening(candidate, aligner.source) for candidate in candidates)
            candidates = (candidate for candidate in resolved if candidate.sentences)
        return self.fit_candidates(document, candidates, aligner)

    def fit_candidates(
        self,
        document: PreparedDocument,
        candidates: Iterable[CandidateSummary],
        aligner: Aligner | None = None,
    ) -> FittedSummary | None:
        """Return the text of the first of `candidates` with a sentence within the limit."""
        content, passage = document.content, document.source.passage
        source_aligner = aligner or Aligner(passage, self.config.vocabulary)

        def detokenize(
            candidate: CandidateSummary, words: Sequence[str], start: int
        ) -> OutputSentence:
            sentence = candidate.detokenize(words, source_aligner, start)
            return (
                add_speaker_label(sentence, passage, content)
                if content.has_several_speakers
                else sentence
            )

        return fit_to_limit(candidates, detokenize, document.limit)

    def build_draft(
        self,
        document: PreparedDocument,
        result: FittedSummary,
        options: GenerationOptions,
        prepare_again: Callable[[], PreparedDocument | None],
    ) -> Draft:
        """Return `result` with its sources.

        Explanations call `prepare_again`, since `document` is too large to keep for each summary.
        """
        content, passage = document.content, document.source.passage
        explain = cache(partial(self._explain, prepare_again, result, options))
        edges = pairwise([0, *accumulate(len(sentence.tokens) for sentence in result.sentences)])
        sentences = [
            DraftSentence(
                Sentence(sentence.text, find_sources(sentence.tokens, passage, content)),
                partial(_slice_words, explain, *edge),
            )
            for sentence, edge in zip(result.sentences, edges, strict=True)
        ]
        spans = passage.covered_spans
        read = 1.0 if passage.is_complete else sum(b - a for a, b in spans) / len(passage.text)
        return Draft(sentences, result.ending, read, passages=content.to_block_spans(spans))

    def _explain(
        self,
        prepare: Callable[[], PreparedDocument | None],
        result: FittedSummary,
        options: GenerationOptions,
    ) -> list[Word]:
        prepared = prepare()
        assert prepared is not None
        batch, (extra_tokens,) = self.build_batch([prepared], options)
        ids, steps = self.tokenizer.encode_candidate(result.candidate, extra_tokens)
        attribution = self.engine.explain(batch, ids)
        return [
            word
            for _, tokens in result.sentences
            for word in attribute_words(
                tokens, steps, attribution, prepared.source, prepared.content
            )
        ]


def _slice_words(explain: Callable[[], list[Word]], start: int, end: int) -> list[Word]:
    return explain()[start:end]


def _measure_passage(passage: Passage, content: Content) -> LengthLimit:
    """Return the size of `passage` with any speaker labels, which no summary may exceed."""
    text = " ".join(passage.text[start:end] for start, end in passage.covered_spans)
    if content.has_several_speakers:
        blocks = (content.get_block(passage.spans[end - 1][0]) for end in passage.sentence_ends)
        text = "".join(format_speaker_label(block.speaker) for block in blocks) + text
    return LengthLimit.from_text(text)
