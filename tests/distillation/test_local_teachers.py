import shutil

import pytest
import torch
import transformers

from gistmill.distillation.teacher import LabelOptions
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.errors import GistmillError
from support.backbones import save_backbone, train_tokenizer
from support.synthetic import generate_copy_pairs

DOCUMENTS = [document for document, _ in generate_copy_pairs(3)]
CHAT_TEMPLATE = "<s>{{ messages[0].content }}</s>{% if add_generation_prompt %}<s>{% endif %}"


@pytest.fixture(scope="module")
def seq2seq_teacher(tmp_path_factory):
    save_backbone(directory := tmp_path_factory.mktemp("t5"), "t5")
    return load_teacher(str(directory))


def test_seq2seq_defaults_are_the_checkpoints(seq2seq_teacher):
    assert seq2seq_teacher.default_options == LabelOptions("summarize: {document}", 4, 256, 3)


def test_seq2seq_reply_is_bounded_and_independent_of_its_batch(seq2seq_teacher):
    options = LabelOptions(min_tokens=6, max_tokens=7)
    replies = seq2seq_teacher.generate_replies(DOCUMENTS, options)
    assert replies == [seq2seq_teacher.generate_replies([d], options)[0] for d in DOCUMENTS]
    assert all(6 <= reply.output_tokens <= 8 for reply in replies)
    assert "truncated" in {reply.status for reply in replies}


def test_seq2seq_keeps_the_end_of_the_prompt(seq2seq_teacher, monkeypatch):
    engine, batches = seq2seq_teacher._generator.engine, []
    generate = engine.generate
    monkeypatch.setattr(engine, "generate", lambda b, o: batches.append(b) or generate(b, o))
    options = LabelOptions("mayor {document} crowds were small", max_tokens=2)
    [reply] = seq2seq_teacher.generate_replies(["the weather " * 600], options)
    text = seq2seq_teacher._subwords.decode(batches[0].inputs.ids[0, : reply.input_tokens])
    assert text.startswith("mayor the weather")
    assert text.endswith("crowds were small")


def test_seq2seq_rejects_a_prompt_that_fills_the_window(seq2seq_teacher):
    with pytest.raises(GistmillError, match="Shorten prompt"):
        seq2seq_teacher.generate_replies(DOCUMENTS, LabelOptions("the " * 600 + "{document}"))


def save_chat_model(directory, seed=0, chat_template=CHAT_TEMPLATE):
    torch.manual_seed(seed)
    tokenizer = train_tokenizer("bart")
    tokenizer.chat_template = chat_template
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, max_position_embeddings=128, **sizes
    )
    config.initializer_range = 0.5
    model = transformers.LlamaForCausalLM(config).eval()
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model, tokenizer


def test_chat_batch_equals_generate_on_the_template(tmp_path):
    model, tokenizer = save_chat_model(tmp_path)
    options = LabelOptions("Say {document}", max_tokens=6)
    *replies, overlong = load_teacher(str(tmp_path)).generate_replies(
        [*DOCUMENTS, "the " * 200], options
    )
    for document, reply in zip(DOCUMENTS, replies, strict=True):
        ids = tokenizer(f"<s>Say {document}</s><s>", add_special_tokens=False).input_ids
        expected = model.generate(torch.tensor([ids]), max_new_tokens=6)[0, len(ids) :]
        assert reply.text == tokenizer.decode(expected, skip_special_tokens=True)
        assert (reply.status, reply.input_tokens) == ("truncated", len(ids))
    assert overlong.status == "failed"


def test_fingerprint_depends_on_weights_and_not_on_path(tmp_path):
    save_chat_model(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    original, copy = (load_teacher(str(tmp_path / name)).fingerprint for name in "ab")
    save_chat_model(tmp_path / "a", seed=1)
    assert original == copy != load_teacher(str(tmp_path / "a")).fingerprint


def test_model_without_chat_template_is_an_error(tmp_path):
    save_chat_model(tmp_path, chat_template=None)
    with pytest.raises(GistmillError, match="no chat template"):
        load_teacher(str(tmp_path))
