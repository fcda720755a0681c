"""Write source sentences into a summary, whole or shortened by safe deletions."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Literal, NamedTuple

from gistmill.arrays import Floats
from gistmill.document.content import Content
from gistmill.faithfulness.compression import compress_to_headline, list_safe_deletions
from gistmill.inference.antecedents import measure_connective
from gistmill.inference.attribution import attribute_copied_words, cite_span, format_speaker_label
from gistmill.inference.draft import DraftSentence
from gistmill.inference.length import LengthLimit
from gistmill.inference.ranking import Ranking
from gistmill.inference.scoring import PassageScorer
from gistmill.inference.summary import Sentence
from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import (
    OutputSentence,
    OutputToken,
    close_quotation,
    detokenize_sentence,
)
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import Passage

type Form = Literal["whole", "concise", "headline"]
"""`concise` drops what the selector scores low, and `headline` all that it safely can."""

MAX_DELETED_SCORE = 0.2
"""A deletion is optional if the selector's mean score of its words is below this."""
MIN_SUPPORT = 0.5
"""The verifier's minimum for a shortened sentence."""
_HEADLINE_TOKENS = 12
_FILLERS = frozenset({"uh", "um", "uhm", "er", "erm", "hmm", "mm", "mm-hmm"})


class CopiedSentence(NamedTuple):
    output: OutputSentence
    passage: Passage
    """The whole source sentence."""
    deleted: Collection[int] = frozenset()
    is_compressed: bool = False
    """Whether it was shortened to meet a limit."""

    def to_draft(self, content: Content) -> DraftSentence:
        source = cite_span(content, self.passage.spans[0][0], self.passage.spans[-1][1])
        words = attribute_copied_words(self.output.tokens, self.passage, content)
        return DraftSentence(Sentence(self.output.text, [source]), partial(list, words))


def copy_verbatim(passage: Passage) -> OutputSentence:
    """Return the sentence `passage` unchanged, on one line."""
    tokens = [OutputToken(passage.get_surface(p), p, p) for p in range(len(passage.words))]
    text = passage.text[passage.spans[0][0] : passage.spans[-1][1]]
    return OutputSentence(" ".join(text.split()), tokens)


def label_sentence(output: OutputSentence, passage: Passage, content: Content) -> OutputSentence:
    """Return `output` after the speaker of the sentence `passage`, if `content` has several."""
    speaker = content.get_block(passage.spans[0][0]).speaker
    label = format_speaker_label(speaker if content.has_several_speakers else None)
    return output._replace(text=label + output.text)


def _find_required_deletions(words: list[str], deletions: list[range], is_speech: bool) -> set[int]:
    """Return the positions of a dateline, an opening connective, and hesitations in speech."""
    datelines = (d for d in deletions if d.start == 0 and words[d[-1]] in ("--", "-", ")"))
    positions = set(next(datelines, ()))
    if is_speech:
        fillers = {position for position, word in enumerate(words) if word in _FILLERS}
        positions |= fillers | {p + 1 for p in fillers if words[p + 1 : p + 2] == [","]}
    rest = [position for position in range(len(words)) if position not in positions]
    return positions.union(rest[: measure_connective([words[position] for position in rest])])


def _find_omitted_positions(words: list[str], subsequence: list[str]) -> set[int]:
    remaining, omitted = list(subsequence), set()
    for position in reversed(range(len(words))):
        if remaining[-1:] == [words[position]]:
            remaining.pop()
        else:
            omitted.add(position)
    return omitted


def _iterate_deletions(
    words: list[str], deletions: list[range], scores: Floats | None, form: Form
) -> Iterator[tuple[set[int], bool]]:
    """Yield sets of positions to delete, best first, and whether each is only for a limit."""

    def score_deletion(span: range) -> float:
        """Without the selector's `scores`, no deletion is optional and the last is the cheapest."""
        if scores is None:
            return 2 - span.start / len(words)
        return float(scores[span.start : span.stop].mean())

    if form == "headline":
        yield _find_omitted_positions(words, compress_to_headline(words, _HEADLINE_TOKENS)), False
    elif form == "concise":
        optional = [span for span in deletions if score_deletion(span) < MAX_DELETED_SCORE]
        yield from [(set().union(*optional), False)] * bool(optional)
    yield set(), False
    deleted: set[int] = set()
    for span in sorted(deletions, key=score_deletion):
        if not deleted.issuperset(span):
            yield (deleted := deleted.union(span)), True


class SentenceCopier:
    """Copies the sentences of `ranking`. `scorer` confirms each deletion, if there is one."""

    def __init__(
        self, ranking: Ranking, vocabulary: Vocabulary, scorer: PassageScorer | None
    ) -> None:
        self._ranking, self._vocabulary, self._scorer = ranking, vocabulary, scorer

    def copy_sentence(self, index: int, deleted: Collection[int] = frozenset()) -> CopiedSentence:
        """Return sentence `index` without the words at the positions `deleted`."""
        ranking, passage = self._ranking, self._ranking.table.build_passage([index])
        kept = [position for position in range(len(passage.words)) if position not in deleted]
        words = [passage.words[position] for position in kept]
        output = OutputSentence("", [])
        if not ranking.is_foreign:
            aligner = Aligner(passage, self._vocabulary)
            before, after = close_quotation(words, aligner)
            text, tokens = detokenize_sentence([*before, *words, *after], aligner, -len(before))
            # The aligner can choose a deleted occurrence of a word.
            tokens = [
                token._replace(source_position=kept[token.word_index])
                for token in tokens
                if 0 <= token.word_index < len(kept)
            ]
            output = OutputSentence(text, tokens)
        if not output.text:
            output = copy_verbatim(passage)
        if ranking.is_quoted[index] and not {'"', "“"}.intersection(output.text[:1]):
            output = output._replace(text=f'"{output.text}"')
        output = label_sentence(output, passage, ranking.table.content)
        return CopiedSentence(output, passage, deleted)

    def fit_sentence(self, index: int, limit: LengthLimit, form: Form) -> CopiedSentence | None:
        """Return sentence `index` in `form` and without its connective, or None if over `limit`."""
        if self._ranking.is_foreign or self._ranking.is_quoted[index]:
            copied = self.copy_sentence(index)
            return copied if limit.is_met_by(copied.output.text) else None
        table, scores = self._ranking.table, self._ranking.word_scores.get(index)
        words = table.build_passage([index]).words
        deletions = list_safe_deletions(words)
        required = _find_required_deletions(words, deletions, table.content.has_several_speakers)
        for deleted, is_compressed in _iterate_deletions(words, deletions, scores, form):
            copied = self.copy_sentence(index, required | deleted)
            is_fitting = limit.is_met_by(copied.output.text)
            if is_fitting and self._is_supported(words, required, deleted):
                return copied._replace(is_compressed=is_compressed)
        return None

    def _is_supported(self, words: list[str], required: set[int], deleted: set[int]) -> bool:
        remaining = [(p, word) for p, word in enumerate(words) if p not in required]
        if self._scorer is None or not any(p in deleted and w[0].isalnum() for p, w in remaining):
            return True
        kept = [word for position, word in remaining if position not in deleted]
        return self._scorer.score_support(words, kept) >= MIN_SUPPORT
