from gistmill.corpus.pairs import Pair
from gistmill.text.sentences import split_sentences
from gistmill.text.vocabulary import BREAK
from gistmill.text.words import tokenize_words
from gistmill.training.indexed_corpus import CorpusIndexer


def test_sentence_includes_closing_marks():
    text = 'Dr. Li is No. 1 in the U.S. today. "Really?" (Yes!) "Go." he said'
    assert [" ".join(words) for words in split_sentences(tokenize_words(text).words)] == [
        "dr. li is no . 1 in the u.s. today .",
        '" really ? "',
        "( yes ! )",
        '" go . "',
        "he said",
    ]


def test_summary_break_positions():
    corpus = CorpusIndexer().index_pairs([Pair("x", "One here. Two here\n\nThree", "")], 10, 20)
    assert (corpus.summaries.values == BREAK).nonzero()[0].tolist() == [3, 6]
