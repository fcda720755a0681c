from gistmill.metrics.oracle import compute_overlaps, compute_sentence_labels, compute_word_labels

SENTENCES = [
    sentence.split()
    for sentence in (
        "the bridge closes in april .",
        "it rained all week .",
        "the bridge closes soon .",
        "shops fear lower sales .",
    )
]
REFERENCE = ["bridge", "closes", "in", "april", ".", "shops", "fear", "losses", "."]


def test_oracle_selects_complementary_sentences_and_skips_a_redundant_one():
    labels = compute_sentence_labels(SENTENCES, REFERENCE)
    assert (labels > 0.5).tolist() == [True, False, False, True]
    assert labels[0] == 1
    assert labels[1] == 0 < labels[2]


def test_unrelated_reference_gives_zeros():
    assert not compute_sentence_labels(SENTENCES, ["zebras"]).any()
    assert not compute_overlaps(SENTENCES, []).any()


def test_function_word_is_labelled_only_inside_a_shared_bigram():
    words = ["in", "town", ",", "bridge", "closed", "in", "april"]
    assert compute_word_labels(words, REFERENCE).tolist() == [0, 0, 0, 1, 1, 1, 1]
