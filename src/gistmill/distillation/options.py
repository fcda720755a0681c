"""The validated options of `distill` that are not those of `train`."""

import os
from dataclasses import dataclass, replace
from numbers import Real

from gistmill.corpus.reader import PathLike
from gistmill.distillation.excerpts import MIN_DOCUMENTS
from gistmill.distillation.teacher import LabelOptions
from gistmill.distillation.teacher_loading import check_url, is_url
from gistmill.errors import GistmillError, check_positive_integers
from gistmill.faithfulness.support import SUPPORT_THRESHOLD


@dataclass(frozen=True, kw_only=True)
class DistillationOptions:
    """`distill` describes the fields. Raises `GistmillError` for an invalid one."""

    teacher: PathLike
    teacher_model: str | None = None
    concurrency: int | None = None
    prompt: str | None = None
    min_tokens: int | None = None
    max_tokens: int | None = None
    teacher_beam: int | None = None
    max_labels: int | None = None
    excerpt_words: int = 400
    min_support: float = SUPPORT_THRESHOLD
    checker: PathLike | None = None
    cache: PathLike | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.teacher, str | os.PathLike) or not self.teacher_name:
            raise GistmillError(
                f"teacher must be a hub name, a directory or a URL, not {self.teacher!r}."
            )
        check_positive_integers(
            concurrency=self.concurrency,
            max_labels=self.max_labels,
            excerpt_words=self.excerpt_words,
        )
        if self.max_labels is not None and self.max_labels < MIN_DOCUMENTS:
            raise GistmillError(
                f"max_labels must be at least {MIN_DOCUMENTS}, not {self.max_labels}."
            )
        support: object = self.min_support
        if not (isinstance(support, Real) and 0 <= float(support) <= 1):
            raise GistmillError(f"min_support must be a number from 0 to 1, not {support!r}.")
        self.resolve_label_options(LabelOptions())
        self._check_teacher_options()

    def _check_teacher_options(self) -> None:
        unused, kind = ["teacher_model", "concurrency"], "a teacher that is not an http(s) URL"
        if is_url(self.teacher_name):
            check_url(self.teacher_name)
            if not self.teacher_model:
                raise GistmillError("A teacher URL needs teacher_model, the server's model name.")
            unused, kind = ["min_tokens", "teacher_beam"], "a teacher at a URL"
        for name in unused:
            if getattr(self, name) is not None:
                raise GistmillError(f"{name} has no effect with {kind}.")

    @property
    def teacher_name(self) -> str:
        return os.fspath(self.teacher)

    def resolve_label_options(self, defaults: LabelOptions) -> LabelOptions:
        """Apply these options to a teacher's `defaults`, which suit only its default prompt."""
        base = defaults if self.prompt is None else LabelOptions(self.prompt)
        max_tokens = base.max_tokens if self.max_tokens is None else self.max_tokens
        check_positive_integers(max_tokens=max_tokens)
        default_min_tokens = min(base.min_tokens, max_tokens // 2)
        return replace(
            base,
            min_tokens=default_min_tokens if self.min_tokens is None else self.min_tokens,
            max_tokens=max_tokens,
            beam=base.beam if self.teacher_beam is None else self.teacher_beam,
        )
