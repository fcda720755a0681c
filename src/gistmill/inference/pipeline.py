"""The stages from a document to its summary: select, rewrite and verify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from gistmill.config.generation import GenerationOptions
from gistmill.config.presets import MAX_HEADLINE_WORDS
from gistmill.decoding.engine import Engine
from gistmill.document.combination import CombinedDocument
from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.inference.copying import SentenceCopier
from gistmill.inference.draft import Draft
from gistmill.inference.extraction import Budget, compute_budget, copy_document, extract_summary
from gistmill.inference.generation import PreparedDocument, SummaryGenerator
from gistmill.inference.headlines import HeadlineWriter
from gistmill.inference.language import SAMPLE_WORDS, is_foreign_source
from gistmill.inference.length import LengthLimit
from gistmill.inference.ranking import Ranking, rank_sentences
from gistmill.inference.scoring import PassageScorer
from gistmill.inference.sections import join_sections, split_sections
from gistmill.inference.summary import Summary
from gistmill.preprocessing.sentence_table import SentenceTable
from gistmill.preprocessing.tokenizer import Tokenizer
from gistmill.storage.model_config import ModelConfig
from gistmill.text.words import tokenize_words

_MAX_SHORT_TOKENS = 29
"""Under the strategy `extract`, a document of at most this many tokens is its own summary."""
_LAST_RESORT_SCORE_RATIO = 0.05


@dataclass(frozen=True)
class SummarizationPipeline:
    """Runs on the caller's thread. Threads may share one."""

    config: ModelConfig
    tokenizer: Tokenizer
    engine: Engine
    replicates_generate: bool = False
    """Whether to write the tokens of `generate` in `transformers`, unless a length is given."""
    scorer: PassageScorer | None = None

    @cached_property
    def generator(self) -> SummaryGenerator:
        return SummaryGenerator(self.config, self.tokenizer, self.engine, self.replicates_generate)

    def summarize(self, documents: Sequence[Document], options: GenerationOptions) -> list[Summary]:
        """Return the summary of each of `documents`, which does not depend on the others."""
        if options.by_section:
            groups = list(map(split_sections, documents))
            parts = iter(self._write_drafts([s.document for g in groups for s in g], options))
            drafts = [join_sections(group, list(islice(parts, len(group)))) for group in groups]
        else:
            drafts = self._write_drafts(documents, options)
        return list(map(Draft.to_summary, drafts, documents, strict=True))

    def _write_drafts(
        self, documents: Sequence[Document], options: GenerationOptions
    ) -> list[Draft]:
        drafts = self._generate_drafts(documents, options) if self._can_generate(options) else {}
        pending = {i: document for i, document in enumerate(documents) if i not in drafts}
        drafts |= self._select_drafts(pending, options)
        if options.verify:
            from gistmill.inference.verification import verify_draft

            for index, content in enumerate(map(Content, documents)):
                limit = _compute_limit(content, options)
                drafts[index] = verify_draft(drafts[index], content, limit, options.sentences)
        return [drafts[index] for index in range(len(documents))]

    @cached_property
    def _writes_headlines(self) -> bool:
        strategy, lengths = self.config.settings.strategy, self.config.lengths.summary_lengths
        is_brief = self.config.generation is None and max(lengths) <= MAX_HEADLINE_WORDS
        return strategy == "headline" or (strategy == "generate" and is_brief)

    def _is_decodable(self, options: GenerationOptions) -> bool:
        """Return whether the size in `options` is one that the decoder was trained to write."""
        if options.length is None:
            return not options.has_size or (options.sentences == 1 and self._writes_headlines)
        settings, usual = self.config.settings, max(self.config.lengths.summary_lengths)
        max_length = max(2 * usual, MAX_HEADLINE_WORDS)
        is_usual = self.config.generation is not None or options.length <= max_length
        return is_usual and options.length <= settings.summary_words and settings.guard != "clauses"

    def _can_generate(self, options: GenerationOptions) -> bool:
        is_plain = options.focus is None and options.sentences is None
        return (
            self.config.settings.strategy == "generate" and is_plain and self._is_decodable(options)
        )

    def _generate_drafts(
        self, documents: Sequence[Document], options: GenerationOptions
    ) -> dict[int, Draft]:
        """Return, by index, the summaries that the decoder can write from whole documents."""
        generator, prepared = self.generator, dict[int, PreparedDocument]()
        foreign_indices = set[int]()
        for index, document in enumerate(documents):
            is_combined = isinstance(document, CombinedDocument)
            item = None if is_combined else generator.prepare_document(document, options)
            if item is None or item.is_short:
                continue
            if is_foreign_source(item.source, self.tokenizer, self.config.topics):
                foreign_indices.add(index)
            if item.is_unconstrained or index not in foreign_indices:
                prepared[index] = item
        drafts = {}
        for index, result in generator.generate_summaries(prepared, options).items():
            prepare_again = partial(generator.prepare_document, documents[index], options)
            draft = generator.build_draft(prepared[index], result, options, prepare_again)
            drafts[index] = draft._replace(foreign=index in foreign_indices)
        return drafts

    def _select_drafts(
        self, documents: Mapping[int, Document], options: GenerationOptions
    ) -> dict[int, Draft]:
        """Return summaries that are written from the best sentences of `documents`."""
        max_tokens = self.config.settings.source_words if options.truncate else None
        tables = {k: SentenceTable(Content(d), max_tokens) for k, d in documents.items()}
        rankings = {
            k: self._rank_table(table, options) for k, table in tables.items() if len(table)
        }
        drafts = {k: Draft([], "no_match") for k, r in rankings.items() if not r.scores.any()}
        drafts |= {k: d for k, r in rankings.items() if (d := self._copy_short(r, options))}

        def get_pending() -> dict[int, Ranking]:
            return {key: ranking for key, ranking in rankings.items() if key not in drafts}

        is_headline = self._writes_headlines and self._is_decodable(options)
        if is_headline:
            drafts |= self._write_headlines(get_pending(), options)
        drafts |= self._extract_drafts(get_pending(), options, is_headline)
        if not is_headline:
            headlines = self._write_headlines(get_pending(), replace(options, length=None))
            drafts |= {key: draft._replace(ending="sentence") for key, draft in headlines.items()}
        drafts |= self._extract_drafts(
            get_pending(), options, is_headline, _LAST_RESORT_SCORE_RATIO
        )
        return {
            key: _describe_coverage(drafts.get(key, Draft([], "no_fit")), rankings[key])
            if key in rankings
            else Draft([], "blank")
            for key in documents
        }

    def _rank_table(self, table: SentenceTable, options: GenerationOptions) -> Ranking:
        sample = tokenize_words(table.content.text, SAMPLE_WORDS)
        source = self.tokenizer.encode(sample, self.config.settings.source_words)
        needs_selector = len(table) > 1 or not self._writes_headlines
        scorer = self.scorer if needs_selector else None
        is_foreign = is_foreign_source(source, self.tokenizer, self.config.topics)
        return rank_sentences(table, options, scorer, is_foreign)

    def _copy_short(self, ranking: Ranking, options: GenerationOptions) -> Draft | None:
        """Return the whole document, if it is no longer than its summary would be."""
        table, is_extractive = ranking.table, self.config.settings.strategy == "extract"
        if options.has_size:
            budget = compute_budget(options, int(table.word_counts.sum()), LengthLimit())
            is_headline = self._writes_headlines and self._is_decodable(options)
            is_short = budget.covers(table) and not is_headline
        else:
            max_tokens = (
                _MAX_SHORT_TOKENS if is_extractive else self.config.lengths.min_summary_length
            )
            is_short = int(table.token_counts.sum()) <= max_tokens
        document = table.content.document
        if not is_short or options.focus is not None or isinstance(document, CombinedDocument):
            return None
        copier = SentenceCopier(ranking, self.config.vocabulary, None)
        return copy_document(ranking, copier, _compute_limit(table.content, options))

    def _extract_drafts(
        self,
        rankings: Mapping[int, Ranking],
        options: GenerationOptions,
        is_headline: bool,
        min_score_ratio: float | None = None,
    ) -> dict[int, Draft]:
        """Return the extractive summaries that are not empty. A headline is one sentence."""
        drafts = {}
        for key, ranking in rankings.items():
            table = ranking.table
            limit = _compute_limit(table.content, options)
            budget = compute_budget(options, int(table.word_counts.sum()), limit)
            if is_headline:
                budget = Budget.for_one_sentence(limit)
            if min_score_ratio is not None:
                budget = budget._replace(min_score_ratio=min_score_ratio)
            scores = ranking.headline_scores if is_headline else ranking.scores
            copier = SentenceCopier(ranking, self.config.vocabulary, self.scorer)
            if (draft := extract_summary(ranking, scores, copier, budget)).sentences:
                drafts[key] = draft
        return drafts

    def _write_headlines(
        self, rankings: Mapping[int, Ranking], options: GenerationOptions
    ) -> dict[int, Draft]:
        if self.scorer is None and not self._writes_headlines:
            return {}
        known = {key: ranking for key, ranking in rankings.items() if not ranking.is_foreign}
        return HeadlineWriter(self.generator, self.scorer).write_headlines(known, options)


def _compute_limit(content: Content, options: GenerationOptions) -> LengthLimit:
    """Return the limit of `options`. Speaker labels aside, no summary is longer than `content`."""
    limit = LengthLimit(options.max_words, options.max_bytes)
    if content.has_several_speakers or not content.blocks:
        return limit
    return limit.combine(LengthLimit.from_text(content.text))


def _describe_coverage(draft: Draft, ranking: Ranking) -> Draft:
    """Return `draft` with the part of its document that was ranked."""
    content, end = ranking.table.content, ranking.table.spans[-1][1]
    return draft._replace(
        read=1.0 if ranking.table.is_complete else end / len(content.text),
        foreign=ranking.is_foreign,
        passages=content.to_block_spans([(ranking.table.spans[0][0], end)]),
    )
