import json
import random
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import transformers

import gistmill
from gistmill.errors import GistmillError
from gistmill.faithfulness.entailment import load_entailment_scorer
from gistmill.faithfulness.nli_checkpoint import load_nli_checkpoint
from gistmill.faithfulness.nli_transformers import TransformersEntailmentScorer
from support.nli import LABELS, WORDS, save_constant_checker, save_tokenizer

ARCHITECTURES = {
    "bert": {},
    "roberta": {"type_vocab_size": 1},
    "deberta-v2": {
        "relative_attention": True, "share_att_key": True, "position_biased_input": False,
        "norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"], "position_buckets": 16,
        "pooler_hidden_size": 64,
    },
}  # fmt: skip
_rng = random.Random(0)
PAIRS = [
    tuple(" ".join(_rng.choices(WORDS[4:], k=count)) for count in (length, 3))
    for length in (5, 0, 40, 1, 200, 12, 25, 7)
]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def random_checker(request, tmp_path_factory):
    transformers.set_seed(0)
    config = transformers.AutoConfig.for_model(
        request.param, vocab_size=len(WORDS), hidden_size=64, intermediate_size=96,
        num_hidden_layers=2, num_attention_heads=4, max_position_embeddings=64, pad_token_id=1,
        initializer_range=0.15, id2label=dict(enumerate(LABELS)), **ARCHITECTURES[request.param],
    )  # fmt: skip
    directory = tmp_path_factory.mktemp("checker")
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(directory)
    save_tokenizer(directory)
    return directory


def test_int8_graph_matches_transformers(random_checker):
    reference = TransformersEntailmentScorer(load_nli_checkpoint(random_checker), "cpu", "float32")
    expected = reference.classify_pairs(PAIRS)
    actual = load_entailment_scorer(random_checker).classify_pairs(PAIRS)
    assert np.ptp(expected, axis=0).max() > 0.2
    assert actual == pytest.approx(expected, abs=0.025)


def test_score_is_independent_of_the_other_pairs(random_checker):
    scorer = load_entailment_scorer(random_checker, threads=2)
    expected = [scorer.score_pairs([pair])[0] for pair in PAIRS]
    assert scorer.score_pairs(PAIRS * 2).tolist() == expected * 2
    assert scorer.score_pairs([]).shape == (0,)


def test_bfloat16_batches_keep_the_order(random_checker, monkeypatch):
    monkeypatch.setattr("gistmill.faithfulness.nli_transformers._MAX_BATCH_SIZE", 3)
    scorer = TransformersEntailmentScorer(load_nli_checkpoint(random_checker), "cpu")
    expected = load_entailment_scorer(random_checker).score_pairs(PAIRS)
    assert scorer.score_pairs(PAIRS) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    ("labels", "probabilities", "expected"),
    [
        (("neutral", "contradiction", "Entailment"), (0.1, 0.3, 0.6), [0.6, 0.1]),
        (("entailment", "not_entailment"), (0.2, 0.8), [0.2, 0]),
    ],
)
def test_label_order_comes_from_the_config(tmp_path, labels, probabilities, expected):
    scorer = load_entailment_scorer(save_constant_checker(tmp_path, probabilities, labels))
    assert scorer.classify_pairs([("a \ud800", "b")])[0] == pytest.approx(expected)


def test_special_token_in_a_text_is_text(tmp_path):
    checkpoint = load_nli_checkpoint(save_constant_checker(tmp_path, (0.2, 0.6, 0.2)))
    assert checkpoint.encode_pairs([("a [SEP] b", "c")])[0].tokens.count("[SEP]") == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", "[]", "no config.json"),
        ("config.json", {"id2label": {"0": "positive", "1": "negative"}}, "not an NLI model"),
        ("config.json", {"model_type": "bart"}, r"unsupported architecture \(bart\)"),
        ("config.json", {"num_hidden_layers": 2}, "can't be loaded"),
        ("tokenizer.json", "{", "no tokenizer.json"),
        ("model.safetensors", "truncated", "can't be loaded"),
    ],
)
def test_invalid_checkpoint(tmp_path, name, content, message):
    path = save_constant_checker(tmp_path, (0.2, 0.6, 0.2)) / name
    is_update = isinstance(content, dict)
    path.write_text(json.dumps(json.loads(path.read_text()) | content) if is_update else content)
    with pytest.raises(GistmillError, match=message):
        load_entailment_scorer(tmp_path)


def test_failed_download_gives_the_offline_command(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=ConnectionError))
    with pytest.raises(GistmillError, match=r"ConnectionError.*hf download owner/absent"):
        load_entailment_scorer("owner/absent")


def test_invalid_device():
    with pytest.raises(GistmillError, match="device must be"):
        load_entailment_scorer(device="tpu")


def test_default_model_separates_true_from_false_sentences():
    news = "It is false that the vaccine causes cancer. The trial enrolled 300 adults in Oslo."
    dialogue = "Anna: Can you come?\nTom: No, I have to work.\nAnna: Fine, I'll bake a cake."
    results = gistmill.check(
        [news, dialogue],
        [
            "The trial was in Oslo. The vaccine causes cancer.",
            "Tom must work. Tom will bake a cake.",
        ],
    )
    assert [[s.is_supported for s in r.sentences] for r in results] == [[True, False]] * 2
