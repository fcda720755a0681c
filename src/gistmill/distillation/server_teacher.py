"""A teacher behind an OpenAI-compatible URL, through the official client."""

import os
from collections.abc import Sequence
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletion

from gistmill.distillation.teacher import CHAT_PROMPT, LabelOptions, Reply, hash_values
from gistmill.errors import GistmillError

KEY_VARIABLE = "OPENAI_API_KEY"
MAX_RETRIES = 6
MAX_CONSECUTIVE_FAILURES = 8
_DOCUMENT_ERROR_STATUSES = (400, 413, 422, 500)
"""These can depend on the document. Any other error would recur with every document."""
_MIN_SECRET_LENGTH = 8
"""A shorter key is a placeholder for a local server, and may be an ordinary word of a reply."""
_MAX_MESSAGE_CHARACTERS = 300


class ServerTeacher:
    """Implements `Teacher` for `model` at the base `url`, with `concurrency` open requests."""

    default_options = LabelOptions(CHAT_PROMPT)
    batch_size = 1

    def __init__(self, url: str, model: str, concurrency: int) -> None:
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise GistmillError(f"{KEY_VARIABLE} must contain only printable ASCII characters.")
        self._url, self._model, self.worker_count = url.rstrip("/"), model, concurrency
        self.name = self._redact_key(f"{model} at {self._url}")
        self.fingerprint = hash_values(self._url, model)
        # A redirect, or a proxy of unencrypted requests, would give documents to another host.
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=urlsplit(url).scheme == "https"
        )
        self._client = openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=MAX_RETRIES,
            http_client=http_client,
        )
        self._rejected_parameters = set[str]()
        self._failure_count, self._lock = 0, Lock()

    def _redact_key(self, text: str, min_length: int = _MIN_SECRET_LENGTH) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= min_length else text

    def _describe_error(self, error: Exception) -> str:
        """Return `error` as one line without the key, which some servers quote."""
        message = " ".join(self._redact_key(str(error), min_length=1).split())
        message = "".join(filter(str.isprintable, message))[:_MAX_MESSAGE_CHARACTERS].rstrip(".")
        if not isinstance(error, openai.APIStatusError):
            return message
        status = error.status_code
        if 300 <= status < 400:
            return f"HTTP {status}: redirects are not followed, so give the final URL"
        message = message.removeprefix(f"Error code: {status} - ")
        return f"HTTP {status}: {message}" + f". Check {KEY_VARIABLE}" * (status in (401, 403))

    def _build_error(self, cause: str) -> GistmillError:
        return GistmillError(
            f"The teacher {self.name} failed: {cause}. The labels so far are cached, and the same "
            "command resumes."
        )

    def _create_completion(self, prompt: str, max_tokens: int) -> object:
        """Send one request. Reasoning models reject two parameters that other servers need."""
        rejected = self._rejected_parameters.copy()
        limit_name = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
        parameters: dict[str, Any] = {limit_name: max_tokens}
        parameters |= {} if "temperature" in rejected else {"temperature": 0}
        try:
            return self._client.chat.completions.create(
                model=self._model, messages=[{"role": "user", "content": prompt}], **parameters
            )
        except openai.BadRequestError as error:
            is_unsupported = str(error.code).startswith("unsupported")
            if not is_unsupported or error.param not in {"max_tokens", "temperature"} - rejected:
                raise
            self._rejected_parameters.add(str(error.param))
        return self._create_completion(prompt, max_tokens)

    def _parse_completion(self, completion: object, max_tokens: int) -> Reply:
        if not isinstance(completion, ChatCompletion):
            raise self._build_error("its response is not JSON. A base URL usually ends in /v1")
        if not completion.choices or not (choice := completion.choices[0]).message:
            return Reply("the response has no message", "failed")
        usage, reason, content = completion.usage, str(choice.finish_reason), choice.message.content
        counts = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
        if reason in ("error", "abort") or not isinstance(content, str | None):
            return Reply("the server aborted the reply, or its content is not text", "failed")
        text = self._redact_key(content or "").encode(errors="replace").decode()
        if reason == "content_filter" or choice.message.refusal:
            return Reply(text, "refused", *counts)
        is_truncated = reason == "length" or counts[1] >= max_tokens
        return Reply(text, "truncated" if is_truncated else "finished", *counts)

    def _request_reply(self, document: str, options: LabelOptions) -> Reply:
        try:
            completion = self._create_completion(
                options.format_prompt(document), options.max_tokens
            )
            reply = self._parse_completion(completion, options.max_tokens)
        except (openai.OpenAIError, ValueError) as error:
            reply = Reply(self._describe_error(error), "failed")
            is_fatal = getattr(error, "status_code", None) not in _DOCUMENT_ERROR_STATUSES
        else:
            is_fatal = False
        with self._lock:
            self._failure_count = self._failure_count + 1 if reply.status == "failed" else 0
            is_fatal |= self._failure_count >= MAX_CONSECUTIVE_FAILURES
        if is_fatal:  # outside the handler, so that the client's exception is not its context
            raise self._build_error(reply.text)
        return reply

    def generate_replies(self, documents: Sequence[str], options: LabelOptions) -> list[Reply]:
        return [self._request_reply(document, options) for document in documents]
