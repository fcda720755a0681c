import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers
from transformers.pipelines.pt_utils import KeyDataset

import gistmill
from gistmill import GistmillError
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.text.words import count_words
from support.backbones import OPTIONS, save_backbone
from support.hub import serve_hub
from support.synthetic import generate_copy_pairs

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
DOCUMENTS = [document for document, _ in generate_copy_pairs(3, seed=1)]


@pytest.fixture(scope="module", params=["t5", "bart"])
def checkpoint(request, tmp_path_factory):
    """A pipeline, and a function that runs the same checkpoint in `transformers`."""
    if request.param == "t5":
        directory, prefix = request.getfixturevalue("t5_checkpoint"), "summarize: "
    else:
        directory, prefix = tmp_path_factory.mktemp("bart"), ""
        save_backbone(directory, "bart")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)

    def generate_text(document, max_input_length=None, **arguments):
        truncation = {"truncation": bool(max_input_length), "max_length": max_input_length}
        inputs = tokenizer(prefix + document, return_tensors="pt", **truncation)
        tokens = model.generate(inputs.input_ids, **OPTIONS | arguments)[0]
        return tokenizer.decode(tokens, skip_special_tokens=True)

    return gistmill.pipeline("summarization", model=str(directory)), generate_text


@pytest.fixture(scope="module")
def summarizer():
    return gistmill.pipeline("summarization")


def remove_spaces(text):
    return "".join(text.split())


@pytest.mark.parametrize(
    "arguments",
    [
        {"max_length": 12, "min_length": 9, "do_sample": False},
        {"max_length": 6},
        {"max_new_tokens": 7, "num_beams": 1, "repetition_penalty": 1.7},
        {"max_new_tokens": 25, "min_new_tokens": 22, "no_repeat_ngram_size": 1},
        {"length_penalty": 0.5, "early_stopping": "never", "encoder_no_repeat_ngram_size": 1},
    ],
    ids="+".join,
)
def test_checkpoint_writes_the_text_of_transformers(checkpoint, arguments):
    summarizer, generate_text = checkpoint
    results = summarizer(DOCUMENTS[:2], **arguments)
    expected = [remove_spaces(generate_text(document, **arguments)) for document in DOCUMENTS[:2]]
    assert [remove_spaces(result["summary_text"]) for result in results] == expected


def test_truncation_reads_the_start(checkpoint):
    summarizer, generate_text = checkpoint
    [result] = summarizer(ARTICLE * 2, truncation=True, max_length=8)
    expected = generate_text(ARTICLE * 2, summarizer.model.settings.source_words, max_length=8)
    assert remove_spaces(result["summary_text"]) == remove_spaces(expected)


def test_call_overrides_defaults_without_changing_them(checkpoint):
    base, _ = checkpoint
    summarizer = gistmill.pipeline("summarization", base.model, max_new_tokens=4)
    long, short = summarizer(DOCUMENTS[0], max_length=np.int64(15)), summarizer(DOCUMENTS[0])
    assert long == base(DOCUMENTS[0], max_length=15) != short
    assert short == base(DOCUMENTS[0], max_new_tokens=4)


def test_max_length_must_fit_the_decoder(checkpoint):
    summarizer, _ = checkpoint
    with pytest.raises(GistmillError, match="max_length=1 leaves no token"):
        summarizer(DOCUMENTS[0], max_length=1, min_length=0)
    if summarizer.model.config.pretrained.family == "bart":
        with pytest.raises(GistmillError, match=r"max_new_tokens=1024 exceeds .* 1,024 positions"):
            summarizer(DOCUMENTS[0], max_new_tokens=1024)


def test_t5_alias_and_revision_name_a_hub_repository(tmp_path):
    directory = Path(__file__).parents[1] / "fixtures/format1/lstm"
    with serve_hub({"google-t5/t5-base": directory}, tmp_path) as hub:
        gistmill.pipeline("summarization", "t5-base", tokenizer="t5-base", revision="v1")
    assert hub.requests[0][1] == "v1"


def test_default_model_returns_one_line(summarizer):
    expected = summarizer.model.summarize(ARTICLE).text
    assert "\n" in expected
    assert summarizer(ARTICLE) == [{"summary_text": expected.replace("\n", " ")}]


@pytest.mark.parametrize(("min_length", "max_length"), [(5, 20), (30, 130), (90, 130), (100, 110)])
def test_bundled_model_counts_lengths_in_words(summarizer, min_length, max_length):
    [result] = summarizer(ARTICLE, min_length=min_length, max_length=max_length, do_sample=False)
    assert min_length <= count_words(result["summary_text"]) <= max_length


def test_generator_and_key_dataset_yield_lists(summarizer):
    expected = [[result] for result in summarizer(DOCUMENTS)]
    assert len(expected) == len(DOCUMENTS)
    for inputs in iter(DOCUMENTS), KeyDataset([{"text": text} for text in DOCUMENTS], "text"):
        results = summarizer(inputs)
        assert [next(results), *results] == expected


def test_batch_size_bounds_each_batch(summarizer):
    summarize = SummarizationPipeline.summarize
    with patch.object(SummarizationPipeline, "summarize", autospec=True) as mock:
        mock.side_effect = summarize
        assert len(summarizer(DOCUMENTS * 4, batch_size=3)) == 12
    assert max(len(call.args[1]) for call in mock.call_args_list) == 3


def test_clean_up_tokenization_spaces(checkpoint):
    summarizer, _ = checkpoint
    subwords = summarizer.model.config.subwords
    with patch.object(subwords, "decode", return_value="it is n't late , he said ."):
        results = [summarizer("Text.", clean_up_tokenization_spaces=flag) for flag in (False, True)]
    texts = [result["summary_text"] for [result] in results]
    assert texts == ["it is n't late , he said .", "it isn't late, he said."]


def test_pipeline_pickles_with_its_defaults(summarizer):
    restored = pickle.loads(pickle.dumps(gistmill.pipeline(model=summarizer.model, max_length=20)))
    assert restored(ARTICLE) == summarizer(ARTICLE, max_length=20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"do_sample": True}, "do_sample must be False, not True"),
        ({"num_return_sequences": 2}, "num_return_sequences must be 1"),
        ({"temperature": 0.7}, "does not support temperature"),
        ({"max_length": 0}, ">= 1 - at `max_length`"),
        ({"num_beams": "4"}, "got `str` - at `num_beams`"),
        ({"min_length": 30, "max_length": 20}, "minimum length 30 exceeds the maximum length 20"),
        ({"repetition_penalty": 2.0}, "Only a T5 or BART checkpoint supports repetition_penalty"),
    ],
)
def test_unsupported_argument_is_an_error(summarizer, arguments, message):
    with pytest.raises(GistmillError, match=message):
        summarizer(ARTICLE, **arguments)
    with pytest.raises(GistmillError, match=message):
        gistmill.pipeline("summarization", summarizer.model, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "translation"}, "task must be 'summarization'"),
        ({"device": 1}, "CUDA_VISIBLE_DEVICES"),
        ({"device_map": "auto"}, "does not support device_map"),
        ({"tokenizer": "other"}, "tokenizer must equal model"),
        ({"model": torch.nn.Linear(1, 1)}, "save_pretrained"),
    ],
)
def test_unsupported_constructor_argument_is_an_error(arguments, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.pipeline(**arguments)


@pytest.mark.parametrize(
    ("device", "expected"),
    [(-1, "cpu"), (torch.device("cpu"), "cpu"), (0, "cuda"), (torch.device("cuda", 0), "cuda")],
)
def test_device_is_converted(summarizer, device, expected):
    with patch("gistmill.inference.transformers_pipeline.load") as load:
        load.return_value = summarizer.model
        gistmill.pipeline("summarization", device=device)
    assert load.call_args.kwargs["device"] == expected
