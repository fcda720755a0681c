import functools
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
import safetensors.torch
import sentencepiece
import torch
import transformers

import gistmill
from gistmill import GistmillError
from gistmill.config.generation import GenerationOptions
from gistmill.document.parsing import parse_text
from gistmill.export.generation_config import GenerationConfigParser, read_generation_options
from gistmill.inference.model import create_pipeline
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import read_model
from gistmill.storage.weights import quantize_weights
from support.backbones import OPTIONS, copy_backbone, save_backbone, update_json
from support.commands import run_cli
from support.synthetic import generate_copy_pairs

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
PAIRS = generate_copy_pairs(60)
DOCUMENTS = [document for document, _ in generate_copy_pairs(4, seed=1)]
DOCUMENTS += ["Lima", f" UNK {DOCUMENTS[0]}\n\n{DOCUMENTS[1]} {DOCUMENTS[2]}\n"]
T5_SMALL = "google-t5/t5-small"
FAMILIES = ["t5", "flan", "bart"]
GENERATION_CONFIGS = [
    {},
    {"early_stopping": False, "length_penalty": 1.0, "min_length": 0},
    {"early_stopping": "never", "length_penalty": 0.7, "forced_eos_token_id": "eos"},
    {"max_length": 7, "no_repeat_ngram_size": 1, "forced_eos_token_id": "eos"},
    {"max_new_tokens": 9, "min_new_tokens": 7, "num_beams": 5, "length_penalty": 0.0},
    {"num_beams": 1, "min_length": 0, "no_repeat_ngram_size": 0},
    {"num_beams": 1, "repetition_penalty": 1.6, "no_repeat_ngram_size": 0},
    {"repetition_penalty": 2.5, "no_repeat_ngram_size": 0, "early_stopping": False},
    {"repetition_penalty": 0.7, "no_repeat_ngram_size": 3, "renormalize_logits": True},
    {"encoder_no_repeat_ngram_size": 1, "max_length": 10},
    {"encoder_no_repeat_ngram_size": 2, "suppress_tokens": "non-source"},
    {"bad_words_ids": "generated", "begin_suppress_tokens": "generated"},
]


@pytest.fixture(scope="module")
def get_checkpoint(tmp_path_factory):
    """Return a function from a family to its checkpoint directory, model and tokenizer."""

    @functools.cache
    def build_checkpoint(family):
        directory = tmp_path_factory.mktemp(family)
        model, tokenizer = save_backbone(directory, family)
        with torch.no_grad():
            for parameter in model.parameters():
                parameter += 1e-4 * torch.randn_like(parameter)  # not representable in float16
            raise_special_token_logits(model, tokenizer)
        model.generation_config.forced_eos_token_id = None
        model.save_pretrained(directory)
        return directory, model, tokenizer

    return build_checkpoint


def raise_special_token_logits(model, tokenizer):
    """Make the end, unknown and padding tokens compete with the most probable tokens."""
    special_ids = [tokenizer.eos_token_id, tokenizer.unk_token_id, tokenizer.pad_token_id]
    input_ids = tokenizer(DOCUMENTS[0], return_tensors="pt").input_ids
    generated = model.generate(input_ids, max_length=16, no_repeat_ngram_size=1)[0, 2:].tolist()
    generated = [token for token in generated if token not in special_ids]
    for index, token in enumerate(special_ids):
        model.lm_head.weight[token] = 0.6 * model.lm_head.weight[generated[index::3][:2]].sum(0)


@pytest.fixture
def t5_directory(get_checkpoint, tmp_path):
    return copy_backbone(get_checkpoint("t5")[0], tmp_path / "t5")


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def generate_tokens(model, tokenizer, document, settings):
    """Return the output of `generate`, without the opening tokens or the end token."""
    is_bart = model.config.model_type == "bart"
    inputs = tokenizer(document if is_bart else f"summarize: {document}", return_tensors="pt")
    tokens = model.generate(inputs.input_ids, **OPTIONS | settings)[0, 1 + is_bart :].tolist()
    return tokens[:-1] if tokens[-1] == tokenizer.eos_token_id else tokens


def resolve_token_ids(settings, model, tokenizer):
    """Replace the placeholders in `settings` with token ids that affect the output."""
    outputs = [generate_tokens(model, tokenizer, document, {}) for document in DOCUMENTS[:2]]
    source_ids = tokenizer(DOCUMENTS[0]).input_ids
    token_ids = {
        "forced_eos_token_id": tokenizer.eos_token_id,
        "suppress_tokens": sorted(set(range(4, len(tokenizer))) - set(source_ids)),
        "bad_words_ids": [outputs[0][2:4], outputs[1][1:2], [tokenizer.eos_token_id]],
        "begin_suppress_tokens": outputs[1][:1],
    }
    return {key: token_ids.get(key, value) for key, value in settings.items()}


def create_configured_pipeline(stored, exact, overrides, generation):
    settings = stored.config.settings.apply_overrides(overrides)
    config = replace(stored.config, settings=settings, generation=generation)
    return create_pipeline(stored._replace(config=config), exact=exact)


def load_with_generation_config(directory, copy_directory, settings):
    """Return an exact model with `settings` as its generation config, without converting again."""
    stored = read_model(resolve_model_directory(directory), exact=True)
    copy_backbone(directory, copy_directory, **settings)
    config, subwords = json.loads((directory / "config.json").read_text()), stored.config.subwords
    raw_options = read_generation_options(copy_directory, config, "test")
    options = GenerationConfigParser(
        raw_options, subwords.original_ids, subwords.size, subwords.special_ids
    )
    assert options.generation.unsupported == ()
    pipeline = create_configured_pipeline(stored, True, options.settings, options.generation)
    return gistmill.Model(directory, pipeline, 1)


@pytest.mark.parametrize("settings", GENERATION_CONFIGS, ids=lambda each: "+".join(each) or "task")
@pytest.mark.parametrize("family", FAMILIES)
def test_exact_writes_the_tokens_of_generate(get_checkpoint, tmp_path, family, settings):
    directory, model, tokenizer = get_checkpoint(family)
    if {"eos", "generated", "non-source"} & set(settings.values()):
        settings = resolve_token_ids(settings, model, tokenizer)
    converted = load_with_generation_config(directory, tmp_path / family, settings)
    expected = [generate_tokens(model, tokenizer, document, settings) for document in DOCUMENTS]
    decoder, original_ids = converted.pipeline.tokenizer, converted.config.subwords.original_ids
    with patch.object(decoder, "decode", wraps=decoder.decode) as decode:
        summaries = converted.pipeline.summarize(
            list(map(parse_text, DOCUMENTS)), GenerationOptions()
        )
    # Length buckets reorder the documents, and only each one's best hypothesis is decoded.
    actual = [[original_ids[i] for i in call.args[0]] for call in decode.call_args_list]
    assert sorted(actual) == sorted(expected)
    for summary, tokens in zip(summaries, expected, strict=True):
        expected_text = tokenizer.decode(tokens, skip_special_tokens=True)
        assert "".join(summary.text.split()) == "".join(expected_text.split())


def test_exact_uses_the_settings_of_a_converted_checkpoint(get_checkpoint, tmp_path):
    directory, model, tokenizer = get_checkpoint("bart")
    settings = {"repetition_penalty": 1.8, "min_new_tokens": 9, "encoder_no_repeat_ngram_size": 1}
    converted = gistmill.load(copy_backbone(directory, tmp_path / "bart", **settings), exact=True)
    for document, summary in zip(DOCUMENTS, converted.summarize_many(DOCUMENTS), strict=True):
        tokens = generate_tokens(model, tokenizer, document, settings)
        expected = tokenizer.decode(tokens, skip_special_tokens=True)
        assert "".join(word.text for word in summary.words) == "".join(expected.split())


def test_exact_restores_float32_weights(get_checkpoint):
    directory, model, _ = get_checkpoint("t5")
    network = gistmill.load(directory, exact=True).pipeline.engine._decoder.network
    expected = model.decoder.block[0].layer[0].SelfAttention.q.weight
    assert torch.equal(network.backbone.decoder.layers[0].own.query.weight, expected)


def test_exact_respects_max_words(get_checkpoint):
    model = gistmill.load(get_checkpoint("t5")[0], exact=True)
    assert len(model.summarize(DOCUMENTS[-1], max_words=2).text.split()) <= 2


@pytest.mark.parametrize("options", [{}, {"beam": 1}, {"draws": 4}], ids=str)
def test_onnx_engine_applies_repetition_penalty(get_checkpoint, options):
    stored = read_model(resolve_model_directory(get_checkpoint("t5")[0]))

    def count_repeats(penalty):
        generation = msgspec.structs.replace(stored.config.generation, repetition_penalty=penalty)
        pipeline = create_configured_pipeline(stored, False, {"no_repeat": 0}, generation)
        with patch.object(pipeline.engine, "generate", wraps=pipeline.engine.generate) as generate:
            gistmill.Model(None, pipeline, 1).summarize(DOCUMENTS[-1], **options)
        [(hypotheses, samples)] = pipeline.engine.generate(*generate.call_args_list[0].args)
        sequences = (hypothesis.extended_ids for hypothesis in samples or hypotheses[:1])
        return max(count for ids in sequences for count in Counter(ids).values())

    assert count_repeats(20.0) == 1 < count_repeats(1.0)


def test_generation_config_overrides_task_specific_params(t5_directory):
    update_json(t5_directory / "generation_config.json", num_beams=2, max_new_tokens=8)
    config = read_model(resolve_model_directory(t5_directory)).config
    assert (config.settings.beam, config.settings.summary_words) == (2, 7)
    assert (config.settings.no_repeat, config.subwords.prompt) == (2, "summarize: ")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("do_sample", True),
        ("num_beam_groups", 2),
        ("penalty_alpha", 0.6),
        ("sequence_bias", [[[5], -2.0]]),
        ("encoder_repetition_penalty", 1.5),
        ("exponential_decay_length_penalty", [5, 1.1]),
        ("force_words_ids", [[5]]),
        ("guidance_scale", 2.0),
        ("stop_strings", ["."]),
        ("max_time", 1.0),
        ("dola_layers", "high"),
        ("watermarking_config", {"bias": 2.0}),
        ("eos_token_id", [1, 5]),
        ("forced_eos_token_id", 5),
        ("suppress_tokens", [10]),
        ("num_beams", 500),
        ("length_penalty", -1.0),
        ("max_new_tokens", "many"),
    ],
)
def test_unsupported_setting_is_listed_by_name(tmp_path, key, value):
    (tmp_path / "generation_config.json").write_text(json.dumps({key: value, "top_k": 5}))
    options = read_generation_options(tmp_path, {}, "test")
    generation = GenerationConfigParser(options, range(10), 10, (2, 1, 0)).generation
    assert generation.unsupported == (f"{key}={value!r}",)


def test_default_values_of_all_settings_are_supported(tmp_path):
    defaults = transformers.GenerationConfig._get_default_generation_params()
    (tmp_path / "generation_config.json").write_text(json.dumps(defaults))
    options = read_generation_options(tmp_path, {}, "test")
    assert GenerationConfigParser(options, range(10), 10, (2, 1, 0)).generation.unsupported == ()


def test_unsupported_setting_blocks_only_summarizing(t5_directory, tmp_path):
    update_json(t5_directory / "generation_config.json", do_sample=True)
    options = {"settings": {"topics.count": 4}, "steps": 1, "quiet": True}
    model = gistmill.train(PAIRS, tmp_path / "model", backbone=t5_directory, **options)
    assert read_model(model.directory).config.generation is None
    with pytest.raises(GistmillError, match="do_sample=True"):
        gistmill.load(t5_directory)


def assert_rejected(directory, cache_directory, message):
    with pytest.raises(GistmillError, match=message):
        resolve_model_directory(directory)
    assert not list(cache_directory.rglob("model.json"))


QUERY_WEIGHT = "decoder.block.1.layer.0.SelfAttention.q.weight"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, f"are missing, such as {QUERY_WEIGHT}"),
        (torch.zeros(3, 3), f"shape in config.json, such as {QUERY_WEIGHT}"),
        (torch.full((32, 32), torch.nan), "are not finite"),
        (torch.full((32, 32), 1e5), "overflows float16"),
    ],
    ids=["missing", "misshapen", "nan", "overflow"],
)
def test_invalid_weight_is_rejected(t5_directory, cache_directory, value, message):
    weights = safetensors.torch.load((t5_directory / "model.safetensors").read_bytes())
    weights = {k: v for k, v in (weights | {QUERY_WEIGHT: value}).items() if v is not None}
    safetensors.torch.save_file(weights, t5_directory / "model.safetensors")
    assert_rejected(t5_directory, cache_directory, message)


def test_missing_untied_output_layer_is_rejected(t5_directory, cache_directory):
    update_json(t5_directory / "config.json", tie_word_embeddings=False)
    assert_rejected(t5_directory, cache_directory, "are missing, such as lm_head.weight")


def test_pickle_is_rejected(t5_directory, cache_directory):
    (t5_directory / "model.safetensors").rename(t5_directory / "pytorch_model.bin")
    assert_rejected(t5_directory, cache_directory, "no pickles")


def test_other_model_type_is_rejected(t5_directory, cache_directory):
    (t5_directory / "config.json").write_text('{"model_type": "custom", "auto_map": {"a": "b.C"}}')
    assert_rejected(t5_directory, cache_directory, "T5 or BART")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "generation_config.json"])
def test_truncated_file_is_rejected(t5_directory, cache_directory, name):
    content = (t5_directory / name).read_bytes()
    (t5_directory / name).write_bytes(content[: len(content) // 2])
    assert_rejected(t5_directory, cache_directory, "truncated|that can be read")


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_missing_tokenizer_is_rejected(get_checkpoint, tmp_path, cache_directory, family):
    directory = copy_backbone(get_checkpoint(family)[0], tmp_path / family)
    for path in directory.glob("tokenizer*"):
        path.unlink()
    assert_rejected(directory, cache_directory, "it needs tokenizer.json")


@pytest.mark.parametrize(("token_count", "message"), [(150, "150 tokens"), (330, "0 merges")])
def test_partial_vocabulary_is_rejected(t5_directory, cache_directory, token_count, message):
    model = json.loads((t5_directory / "tokenizer.json").read_text())["model"]
    vocabulary = {token: index for token, index in model["vocab"].items() if index < token_count}
    update_json(t5_directory / "tokenizer.json", model=model | {"vocab": vocabulary, "merges": []})
    assert_rejected(t5_directory, cache_directory, message)


def test_byt5_tokenizer_is_rejected(t5_directory, cache_directory):
    (t5_directory / "tokenizer.json").unlink()
    transformers.ByT5Tokenizer().save_pretrained(t5_directory)
    assert_rejected(t5_directory, cache_directory, "uses ByT5Tokenizer")


def test_sentencepiece_only_tokenizer_is_converted(t5_directory):
    for path in t5_directory.glob("tokenizer*"):
        path.unlink()
    with (t5_directory / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(document for document, _ in generate_copy_pairs(300)),
            model_writer=file,
            vocab_size=230,
            minloglevel=2,
            **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        )
    subwords = read_model(resolve_model_directory(t5_directory)).config.subwords
    processor = sentencepiece.SentencePieceProcessor(str(t5_directory / "spiece.model"))
    ids = subwords.encode_summary(DOCUMENTS[0])
    assert [subwords.original_ids[i] for i in ids] == processor.encode(DOCUMENTS[0])


@pytest.mark.parametrize(("value", "int8_names"), [(-7e4, []), (1e7, ["table"])])
def test_float16_overflow_names_the_weight(value, int8_names):
    with pytest.raises(GistmillError, match=r"table.* overflows float16"):
        quantize_weights({"table": np.array([[1, value]], np.float32)}, int8_names)


def test_offline_error_names_the_download_command(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = run_cli("summarize", "--model", "absent/model", stdin="Text.")
    assert "hf download absent/model" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.fixture(scope="module")
def t5_small_summary():
    return gistmill.load(T5_SMALL, exact=True).summarize(ARTICLE, truncate=True).text


def test_t5_small_matches_transformers(t5_small_summary):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5_SMALL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5_SMALL)
    options = dict(model.config.task_specific_params["summarization"])
    inputs = tokenizer(options.pop("prefix") + ARTICLE, return_tensors="pt", truncation=True)
    expected = tokenizer.decode(model.generate(**inputs, **options)[0], skip_special_tokens=True)
    assert "".join(t5_small_summary.split()) == "".join(expected.split())


def test_t5_small_int8_summary_is_close_to_exact(t5_small_summary):
    summary = gistmill.load(T5_SMALL).summarize(ARTICLE)
    assert gistmill.rouge([summary.text], [t5_small_summary]).rouge1.f1 > 60
