"""Tiny T5s and BARTs with random weights, saved as `transformers` saves them."""

import json
import shutil

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from support.synthetic import generate_concept_pairs, generate_copy_pairs, generate_topic_pairs

OPTIONS = {"num_beams": 3, "max_length": 20, "min_length": 5, "no_repeat_ngram_size": 2}
OPTIONS |= {"length_penalty": 2.0, "early_stopping": True}


def train_tokenizer(family):
    """Return a 330-token BPE tokenizer of the synthetic tasks, in the style of `family`."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    if family == "bart":
        specials, template = ["<s>", "<pad>", "</s>", "<unk>"], "<s> $A </s>"
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
    else:
        specials, template = ["<pad>", "</s>", "<unk>"], "$A </s>"
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.Metaspace(),
            decoders.Metaspace(),
        )
    texts = [
        " ".join(pair).replace("\n", " ")
        for pair in generate_copy_pairs(200)
        + generate_concept_pairs(200)[0]
        + generate_topic_pairs(60)
    ]
    trainer = trainers.BpeTrainer(vocab_size=330, special_tokens=specials, show_progress=False)
    tokenizer.train_from_iterator([*texts, "summarize:"], trainer)
    ids = [(token, index) for index, token in enumerate(specials)]
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=ids)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="<unk>", eos_token="</s>", pad_token="<pad>"
    )


def save_backbone(directory, family):
    """`family` is `t5`, `flan` (gated, with its own output layer) or `bart`."""
    torch.manual_seed(0)
    tokenizer = train_tokenizer(family)
    options = OPTIONS if family == "bart" else OPTIONS | {"prefix": "summarize: "}
    shared = {"vocab_size": len(tokenizer), "d_model": 32}
    if family == "bart":
        sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 48}
        sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
        config = transformers.BartConfig(**shared, **sizes, init_std=0.15)
        model = transformers.BartForConditionalGeneration(config)
        model.generation_config.forced_bos_token_id = 0
    else:
        gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        sizes = {
            "d_kv": 8,
            "d_ff": 48,
            "num_layers": 2,
            "num_heads": 4,
            "decoder_start_token_id": 0,
        }
        config = transformers.T5Config(**shared, **sizes, **(gated if family == "flan" else {}))
        model = transformers.T5ForConditionalGeneration(config)
        if family == "flan":
            model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
    model.config.task_specific_params = {"summarization": options}
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.copy_((parameter + 0.05 * torch.randn_like(parameter)).half())
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model.eval(), tokenizer


def update_json(path, **changes):
    """Set keys of the JSON object at `path`."""
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def copy_backbone(source, destination, **generation_settings):
    """Copy the checkpoint in `source`, with `generation_settings` in its generation config."""
    shutil.copytree(source, destination)
    update_json(destination / "generation_config.json", **generation_settings)
    return destination
