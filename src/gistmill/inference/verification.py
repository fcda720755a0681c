"""Check each sentence of a summary by entailment, and replace one that fails by its source."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from gistmill.document.content import Content
from gistmill.faithfulness.entailment import get_entailment_scorer
from gistmill.faithfulness.support import SUPPORT_THRESHOLD
from gistmill.inference.attribution import format_speaker_label
from gistmill.inference.copying import CopiedSentence, copy_verbatim, label_sentence
from gistmill.inference.draft import Draft, DraftSentence
from gistmill.inference.length import LengthLimit
from gistmill.inference.summary import Sentence, Source
from gistmill.preprocessing.sentence_table import split_words
from gistmill.text.words import Passage, tokenize_words


def _find_passage(content: Content, source: Source) -> Passage:
    """Return the sentence of `content` that `source` cites."""
    spans = content.sentence_spans
    index = bisect_right(spans, source.start, key=lambda span: content.to_document_span(*span)[0])
    start, end = spans[max(0, index - 1)]
    return replace(tokenize_words(content.text[start:end], offset=start), text=content.text)


def _score_sentence(sentence: Sentence, passages: list[Passage]) -> float:
    """Return the probability that `passages` entail `sentence`. A whole copy needs no model."""
    if not passages:
        return 0.0
    premise = " ".join(copy_verbatim(passage).text for passage in passages)
    hypothesis = sentence.text.removeprefix(format_speaker_label(sentence.sources[0].speaker))
    if split_words(premise) == split_words(hypothesis):
        return 1.0
    return float(get_entailment_scorer().score_pairs([(premise, hypothesis)])[0])


def _set_support(item: DraftSentence, support: float) -> DraftSentence:
    return item._replace(sentence=item.sentence._replace(support=round(support, 4)))


def _copy_sources(passages: list[Passage], content: Content) -> Iterator[DraftSentence]:
    for passage in passages:
        output = label_sentence(copy_verbatim(passage), passage, content)
        yield _set_support(CopiedSentence(output, passage).to_draft(content), 1.0)


def verify_draft(
    draft: Draft, content: Content, limit: LengthLimit, max_sentences: int | None
) -> Draft:
    """Return `draft` with each sentence's `support`.

    A sentence below `SUPPORT_THRESHOLD` gives way to those of its sources that fit in `limit`.
    """
    passages = [
        [_find_passage(content, s) for s in item.sentence.sources] for item in draft.sentences
    ]
    supports = list(
        map(_score_sentence, (item.sentence for item in draft.sentences), passages, strict=True)
    )
    for item, support in zip(draft.sentences, supports, strict=True):
        limit = limit.subtract_line(item.sentence.text) if support >= SUPPORT_THRESHOLD else limit
    sentences, copied_texts, is_limited = list[DraftSentence](), set[str](), False
    for item, support, sources in zip(draft.sentences, supports, passages, strict=True):
        if support >= SUPPORT_THRESHOLD:
            sentences.append(_set_support(item, support))
            continue
        for copy in _copy_sources(sources[: 1 if max_sentences else None], content):
            if not limit.is_met_by(text := copy.sentence.text):
                is_limited = True
            elif text not in copied_texts:
                sentences.append(copy)
                copied_texts.add(text)
                limit = limit.subtract_line(text)
    if draft.sentences and not sentences:
        return draft._replace(sentences=[], ending="no_fit")
    return draft._replace(sentences=sentences, ending="sentence" if is_limited else draft.ending)
