import gzip
import random

import pytest

import gistmill
from gistmill import GistmillError
from gistmill.knowledge import concept_file
from gistmill.knowledge.concept_file import read_concept_file
from support.synthetic import CONCEPTS_AND_TOPICS, TINY_SETTINGS, generate_copy_pairs, generate_word

GRAPH = "fruit\tapple\t60\ncompany\tapple\t40\ncity\tparis\t7\n"


def parse_table(tmp_path, content, name="graph.txt", vocabulary=()):
    data = content.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return read_concept_file(tmp_path / name, vocabulary, 3)


def test_counts_become_priors(tmp_path):
    first, second = parse_table(tmp_path, GRAPH, "graph.txt.gz").get_candidates("APPLE")
    assert first == ("fruit", pytest.approx(0.6, abs=1e-3), "file")
    assert second == ("company", pytest.approx(0.4, abs=1e-3), "file")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + GRAPH.replace("\n", "\r\n"),
        "My concepts\n\nConcept\tInstance\tCount\n" + GRAPH.title() + "\t\t\n\n",
        "concept;instance;count\n" + GRAPH.replace("\t", ";"),
        '"fruit","apple",60\ncompany, apple, 40.0\ncity,paris,7',
        "instance\tconcept\tcount\napple\tfruit\t60\napple\tcompany\t40\nparis\tcity\t7\n",
        "fresh fruit\tapple\t50\nfruit\tapple\t10\nlarge company in asia\tapple\t40\n"
        "city\tnew york\t9\ncity\tparis\t7\n",
    ],
)
def test_format_variants(tmp_path, content):
    assert parse_table(tmp_path, content).to_bytes() == parse_table(tmp_path, GRAPH).to_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a concept file"),
        ("fruit\tapple\n", "not a concept file"),
        (GRAPH + "fruit\tpear\tmany\n", "pear"),
        (GRAPH + "fruit\tpear\t-1\n", "pear"),
        ("city\tnew york\t9\n", "no single word"),
    ],
)
def test_malformed_file(tmp_path, content, message):
    with pytest.raises(GistmillError, match=message):
        parse_table(tmp_path, content)


def test_instance_limit_prunes_rare_unknown_words(tmp_path, monkeypatch):
    monkeypatch.setattr(concept_file, "MAX_INSTANCES", 5)
    rng = random.Random(0)
    names = [generate_word(rng) for _ in range(100)]
    rows = rng.sample(list(enumerate(names, 1)), len(names))
    table = parse_table(
        tmp_path, "".join(f"thing\t{n}\t{c}\n" for c, n in rows), vocabulary=names[:2]
    )
    assert [name for name in names if table.get_candidates(name)] == names[:2] + names[-5:]


def test_encoding_follows_the_pairs(tmp_path):
    (tmp_path / "graph.tsv").write_text("café\tbistro\t5\n", encoding="cp1252")
    pairs, settings = (
        gistmill.Input(generate_copy_pairs(50), encoding="cp1252"),
        TINY_SETTINGS | CONCEPTS_AND_TOPICS,
    )
    options = {"settings": settings, "concepts": tmp_path / "graph.tsv", "steps": 1, "quiet": True}
    model = gistmill.train(pairs, tmp_path / "m", **options)
    assert [concept.word for concept in model.concepts("bistro")] == ["café"]
