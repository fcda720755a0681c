"""A chat model as a teacher, through `transformers` and the model's own chat template."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers

from gistmill.distillation.teacher import CHAT_PROMPT, LabelOptions, Reply, hash_files
from gistmill.errors import GistmillError

FILE_PATTERNS = ["*.json", "*.jinja", "*.model", "merges.txt", "model*.safetensors"]
_BATCH_SIZES = {"cpu": 4, "cuda": 32}
_LOCAL_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def _load_checkpoint(name: str, directory: Path, device: str) -> tuple[Any, Any]:
    """Return the tokenizer and the model in `directory`, or raise `GistmillError`."""
    transformers.logging.set_verbosity_error()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            directory, padding_side="left", **_LOCAL_ONLY
        )
        if not tokenizer.chat_template:
            raise ValueError("it has no chat template, and is not a T5 or BART")
        model_class: Any = transformers.AutoModelForCausalLM
        model, report = model_class.from_pretrained(
            directory,
            dtype="float32" if device == "cpu" else "auto",
            use_safetensors=True,
            output_loading_info=True,
            **_LOCAL_ONLY,
        )
        if missing := report["missing_keys"]:  # transformers would initialize them at random
            raise ValueError(f"{len(missing)} weights are missing, such as {min(missing)}")
    except Exception as error:  # the library raises many types on a damaged directory
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise GistmillError(f"Can't load the teacher {name}: {cause}.") from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(device).eval()


class ChatTeacher:
    """Implements `Teacher` for the checkpoint `name`, whose files are in `directory`."""

    default_options = LabelOptions(CHAT_PROMPT)
    worker_count = 1

    def __init__(self, name: str, directory: Path, device: str) -> None:
        self._tokenizer, self._model = _load_checkpoint(name, directory, device)
        self.name, self.batch_size = name, _BATCH_SIZES[device]
        self.fingerprint = hash_files({p for glob in FILE_PATTERNS for p in directory.glob(glob)})
        configured = self._model.generation_config.eos_token_id
        end_ids = configured if isinstance(configured, list) else [configured]
        self._end_ids = sorted({*end_ids, self._tokenizer.eos_token_id} - {None})
        self._context_size = getattr(self._model.config, "max_position_embeddings", math.inf)

    def _encode_prompt(self, document: str, options: LabelOptions) -> list[int]:
        for token in self._tokenizer.all_special_tokens:  # one could end the user's turn
            document = document.replace(token, " ")
        encoding = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": options.format_prompt(document)}],
            add_generation_prompt=True,
            enable_thinking=False,
            return_dict=True,
        )
        return list(encoding["input_ids"])

    def _generate_batch(self, prompts: list[list[int]], options: LabelOptions) -> list[Reply]:
        inputs = self._tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        outputs = self._model.generate(
            **inputs.to(self._model.device),
            do_sample=False,
            num_beams=options.beam,
            min_new_tokens=options.min_tokens,
            max_new_tokens=options.max_tokens,
            eos_token_id=self._end_ids,
            pad_token_id=self._tokenizer.pad_token_id,
            forced_eos_token_id=None,
        )
        replies = []
        for prompt, ids in zip(prompts, outputs[:, max(map(len, prompts)) :].tolist(), strict=True):
            end = next((i for i, token in enumerate(ids) if token in self._end_ids), len(ids))
            text = self._tokenizer.decode(ids[:end], skip_special_tokens=True)
            is_finished = end < len(ids)
            replies.append(
                Reply(text, "finished" if is_finished else "truncated", len(prompt), end)
            )
        return replies

    def generate_replies(self, documents: Sequence[str], options: LabelOptions) -> list[Reply]:
        prompts = [self._encode_prompt(document, options) for document in documents]
        max_length = self._context_size - options.max_tokens
        fitting = [prompt for prompt in prompts if len(prompt) <= max_length]
        replies = iter(self._generate_batch(fitting, options) if fitting else [])
        cause = f"the prompt and max_tokens exceed the context of {self._context_size:,} tokens"
        return [next(replies) if len(p) <= max_length else Reply(cause, "failed") for p in prompts]
