import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.corpus.pairs import Pair
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.preprocessing.selection import select_lead
from gistmill.text.words import count_words, normalize_word, tokenize_words
from gistmill.training.indexed_corpus import CorpusIndexer
from support.timing import measure_cpu_seconds

IRREGULAR_TEXT = st.text() | st.text("aAnts'’.\"`-#1, \n(東\u0301\xad\u200b")


@pytest.mark.parametrize(
    ("raw", "tokenised"),
    [
        ('He said, "I can\'t."', "he said , `` i ca n't . ''"),
        ("“It’s Ann’s,” they’d say", "`` it 's ann 's , '' they 'd say"),
        ("The U.S. (and U.N.) paid $3,000.50", "the u.s. -lrb- and u.n. -RRB- paid $ 3,000.50"),
        ("Mr. O'Neil, of Acme Corp., won't", "mr. o'neil , of acme corp. , wo n't"),
        ("a U.S.-led, 10-year plan—for now…", "a u.s.-led , 10-year plan -- for now ..."),
        ("the players' 5% at 3:30 p.m.", "the players ' 5 % at 3:30 p.m."),
        ("We cannot pay £5", "we can not pay # 5"),
        ("UNK's #.# of AT&T", "<unk> 's #.# of at&t"),
        ("It ended.Then we left", "it ended . then we left"),
    ],
)
def test_treebank_text_matches_raw_text(raw, tokenised):
    assert tokenize_words(raw).words == tokenize_words(tokenised).words
    assert len(tokenize_words(raw).words) == len(tokenised.split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("東京でAIを見た。", ["東", "京", "で", "ai", "を", "見", "た", "。"]),
        ("Привет, мир", ["привет", ",", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        (unicodedata.normalize("NFD", "Zürich café"), ["zürich", "café"]),
        ("soft\xadware\xa0is\u200b \x07here", ["software", "is", "here"]),
        (
            "see https://a.org/b?c=1, a.b@c.org.",
            ["see", "https://a.org/b?c=1", ",", "a.b@c.org", "."],
        ),
    ],
)
def test_unicode_segmentation(text, words):
    assert tokenize_words(text).words == words


@given(IRREGULAR_TEXT)
def test_spans_index_their_words(text):
    passage = tokenize_words(text)
    assert [normalize_word(text[start:end]) for start, end in passage.spans] == passage.words


@given(IRREGULAR_TEXT)
def test_spans_ascend(text):
    offsets = [offset for span in tokenize_words(text).spans for offset in span]
    assert offsets == sorted(offsets)


@given(IRREGULAR_TEXT, st.integers(1, 8))
def test_limit_returns_a_prefix(text, limit):
    words, prefix = tokenize_words(text).words, tokenize_words(text, limit)
    assert (prefix.words, prefix.is_complete) == (words[:limit], len(words) <= limit)


@given(IRREGULAR_TEXT)
def test_corpus_indexer_parity(text):
    indexer = CorpusIndexer()
    corpus = indexer.index_pairs([Pair(text, "x", "")], 1000, 10)
    expected = select_lead(Content(parse_text(text)), 1000).words
    assert [indexer.words[index] for index in corpus.documents.values] == expected


@pytest.mark.parametrize("unit", ["a", "a.", "-", "a-", "東", "a'", "\u200b "])
def test_repetitive_input_time_limit(unit):
    def tokenize_prefix():
        assert len(tokenize_words(unit * 2_000_000, 400).words) <= 400

    assert measure_cpu_seconds(tokenize_prefix, run_count=1) < 5


def test_count_words():
    assert [count_words(text) for text in ("It's 3,000 (ish).", "東京でAI", "")] == [3, 4, 0]
