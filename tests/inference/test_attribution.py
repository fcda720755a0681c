from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.decoding.engine import SOURCES
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.inference.attribution import add_speaker_label, attribute_words
from gistmill.inference.copying import SentenceCopier
from gistmill.inference.ranking import rank_sentences
from gistmill.preprocessing.selection import select_lead
from gistmill.preprocessing.sentence_table import SentenceTable
from gistmill.text.detokenizer import OutputSentence, OutputToken
from gistmill.text.words import tokenize_words

TEXT = "The mayor spoke. Later the crowd saw the mayor leave."


@pytest.mark.parametrize("origin", ["copy", "concept"])
@pytest.mark.parametrize("aligned_position", [1, 9])
def test_word_is_traced_to_the_cited_sentence(origin, aligned_position):
    """The pointer's maximum for "mayor" is in the first sentence, which is not cited."""
    passage = replace(tokenize_words(TEXT), sentence_ends=[4, 12])
    positions = [6, 7, aligned_position]
    tokens = [OutputToken(passage.words[p], index, p) for index, p in enumerate(positions)]
    pointers = np.array([6, 7, 1])
    attribution = SimpleNamespace(
        shares=np.array([[name == origin for name in SOURCES]] * 3),
        copy_positions=pointers,
        concept_positions=pointers,
    )
    source = SimpleNamespace(passage=passage, token_count=12, word_positions=range(12))
    *_, word = attribute_words(tokens, [0, 1, 2], attribution, source, Content(parse_text(TEXT)))
    assert word.source[0] == TEXT.rindex("mayor")


def test_copied_word_is_not_traced_to_a_deleted_occurrence():
    text = "On Monday, the mayor said, the bridge closed."
    content = Content(parse_text(text))
    ranking = rank_sentences(SentenceTable(content, None), GenerationOptions(), None, False)
    copier = SentenceCopier(ranking, gistmill.load("article-fast").config.vocabulary, None)
    words = copier.copy_sentence(0, deleted=range(3, 7)).to_draft(content).explain()
    assert [word.source[0] for word in words if word.text == "the"] == [text.rindex("the")]


@pytest.mark.parametrize(
    ("summary", "expected_label"),
    [("back hurts", "Lee: "), ("my back aches", "Lee: "), ("the patient says back hurts", "")],
)
def test_only_a_speakers_own_statement_has_a_label(summary, expected_label):
    content = Content(parse_text("Kim: What is wrong?\nLee: My back hurts.\n", "transcript"))
    passage = select_lead(content, 50)
    positions = {word: position for position, word in enumerate(passage.words)}
    tokens = [OutputToken(w, index, positions.get(w)) for index, w in enumerate(summary.split())]
    labelled = add_speaker_label(OutputSentence(summary, tokens), passage, content)
    assert labelled.text == expected_label + summary
