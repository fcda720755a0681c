import pytest

from gistmill.corpus.pairs import Pair
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.preprocessing.selection import select_lead, select_salient
from gistmill.training.indexed_corpus import CorpusIndexer
from gistmill.training.long_documents import select_training_text

TEXT = "The quarry will store energy. " + "So it is. " * 30 + "The quarry stores energy in water."


@pytest.mark.parametrize(("version", "select"), [(2, select_lead), (3, select_salient)])
def test_version_decides_how_a_long_document_is_reduced(version, select):
    indexer = CorpusIndexer(version)
    corpus = indexer.index_pairs(
        [Pair(TEXT, "x", "")], 40, 10, select_text=lambda c: select_training_text(c, 40, None)
    )
    words = [indexer.words[index] for index in corpus.documents.values[:40]]
    assert words == select(Content(parse_text(TEXT)), 40).words
    assert ("water" in words) == (version == 3) == bool(corpus.selected_count)
