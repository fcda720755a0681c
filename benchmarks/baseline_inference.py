"""Run one system as a command, in a virtual environment that has its library.

Usage: baseline_inference.py SYSTEM MODEL DOCUMENTS.jsonl OPTIONS_AS_JSON [warm]
Prints a JSON object per document, as `gistmill summarize --jsonl` does. With `warm`, it summarizes
one document per call, and prints the median latency in seconds.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

Summarize = Callable[[list[str]], list[str]]
CORE_COUNT = len(os.sched_getaffinity(0))


def load_ctranslate2(
    model: str, beam_size: int, max_length: int, is_single_document: bool
) -> Summarize:
    """It is fastest with one batch per core, and for one document with a single core."""
    from ctranslate2 import Translator
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{model}/tokenizer.json")
    worker_count = 1 if is_single_document else CORE_COUNT
    translator = Translator(model, compute_type="int8", inter_threads=worker_count, intra_threads=1)

    def summarize(texts: list[str]) -> list[str]:
        results = translator.translate_batch(
            [
                encoding.tokens
                for encoding in tokenizer.encode_batch([f"summarize: {t}" for t in texts])
            ],
            max_batch_size=2048,
            batch_type="tokens",
            beam_size=beam_size,
            max_input_length=512,
            max_decoding_length=max_length,
            no_repeat_ngram_size=3,
        )
        return [tokenizer.decode([*map(tokenizer.token_to_id, r.hypotheses[0])]) for r in results]

    return summarize


def load_ctranslate2_bart(
    model: str, beam_size: int, max_length: int, is_single_document: bool
) -> Summarize:
    """Use the tokenizer and the generation config in the directory `model`."""
    from ctranslate2 import Translator
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{model}/tokenizer.json")
    tokenizer.enable_truncation(1024)
    config = json.loads(Path(model, "generation_config.json").read_text())
    translator = Translator(model, compute_type="int8", inter_threads=CORE_COUNT, intra_threads=1)

    def summarize(texts: list[str]) -> list[str]:
        results = translator.translate_batch(
            [encoding.tokens for encoding in tokenizer.encode_batch(texts)],
            [["<s>"]] * len(texts),
            max_batch_size=4,
            beam_size=config["num_beams"],
            length_penalty=config["length_penalty"],
            min_decoding_length=config["min_length"] - 1,
            max_decoding_length=config["max_length"] - 2,
            no_repeat_ngram_size=config["no_repeat_ngram_size"],
        )
        return [tokenizer.decode([*map(tokenizer.token_to_id, r.hypotheses[0])]) for r in results]

    return summarize


def load_transformers(
    model: str, beam_size: int, max_length: int, is_single_document: bool
) -> Summarize:
    """If `max_length` is 0, use the model's generation config, and one document per core.

    For a large model, that is twice as fast as batching.
    """
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    network = AutoModelForSeq2SeqLM.from_pretrained(model)
    tokenizer = AutoTokenizer.from_pretrained(model)
    prompt = network.config.task_specific_params["summarization"].get("prefix", "")
    max_source_length = getattr(network.config, "max_position_embeddings", 512)
    options = (
        {"num_beams": beam_size, "max_new_tokens": max_length, "no_repeat_ngram_size": 3}
        if max_length
        else {}
    )

    def summarize(texts: list[str]) -> list[str]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        size = (32 if len(texts[order[-1]]) < 1000 else 4) if max_length else 1
        batches = [
            tokenizer(
                [prompt + texts[index] for index in order[start : start + size]],
                return_tensors="pt",
                padding=True,
                truncation=True,
                max_length=max_source_length,
            )
            for start in range(0, len(texts), size)
        ]
        worker_count = 1 if max_length else CORE_COUNT
        set_threads = partial(torch.set_num_threads, CORE_COUNT // worker_count)
        with ThreadPoolExecutor(worker_count, initializer=set_threads) as pool:
            outputs = list(pool.map(lambda inputs: network.generate(**inputs, **options), batches))
        lines = (tokenizer.decode(row, skip_special_tokens=True) for ids in outputs for row in ids)
        return [line for _, line in sorted(zip(order, lines, strict=True))]

    return summarize


def load_opennmt(
    model: str, beam_size: int, max_length: int, is_single_document: bool
) -> Summarize:
    """`training_speed.py --keep` creates `model`."""
    from onmt.bin.translate import _get_parser
    from onmt.translate.translator import build_translator

    arguments = ["-model", model, "-src", "-", "-output", os.devnull, "-int8"]
    arguments += ["-beam_size", beam_size, "-max_length", max_length, "-block_ngram_repeat", 3]
    translator = build_translator(_get_parser().parse_args(map(str, arguments)), report_score=False)

    def summarize(texts: list[str]) -> list[str]:
        return [best[0] for best in translator.translate(src=texts, batch_size=16)[1]]

    return summarize


def load_gistmill(
    model: str, beam_size: int, max_length: int, is_single_document: bool
) -> Summarize:
    from gistmill import load

    loaded = load(model)
    return lambda texts: [loaded.summarize(text, beam=beam_size).text for text in texts]


if __name__ == "__main__":
    system, model, documents, options, *warm = sys.argv[1:]
    texts = [json.loads(line)["document"] for line in Path(documents).read_text().splitlines()]
    load_system = globals()[f"load_{system}"]
    summarize = load_system(
        model, **json.loads(options), is_single_document=bool(warm) or len(texts) == 1
    )
    if warm:
        seconds = []
        for text in texts:
            start_time = time.perf_counter()
            summarize([text])
            seconds.append(time.perf_counter() - start_time)
        print(sorted(seconds[1:])[len(texts) // 2 - 1])
    else:
        print(*(json.dumps({"summary": summary}) for summary in summarize(texts)), sep="\n")
