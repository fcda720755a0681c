"""One distillation run: read, label, train and report. Each stage resumes."""

import gc
import logging
import math
import time
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Any

from gistmill.corpus.documents import Texts
from gistmill.corpus.pairs import Pair, read_pairs
from gistmill.distillation import report
from gistmill.distillation.budget import TimeBudget, measure_training_rate
from gistmill.distillation.directory import DistillationDirectory, write_pairs
from gistmill.distillation.excerpts import read_excerpts
from gistmill.distillation.label_cache import CachedTeacher, open_cached_teacher
from gistmill.distillation.labelling import Labeller
from gistmill.distillation.options import DistillationOptions
from gistmill.distillation.sampling import order_documents
from gistmill.distillation.support_filter import open_cached_checker
from gistmill.distillation.teacher import hash_values
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.errors import GistmillError
from gistmill.faithfulness.entailment import DEFAULT_CHECKER, resolve_checker_name
from gistmill.inference.model import Model, load
from gistmill.storage.atomic import write_bytes, write_json
from gistmill.training.api import build_training_request, train
from gistmill.training.distributed import initialize_distributed
from gistmill.training.initialization import check_parent
from gistmill.training.progress_display import ProgressDisplay, format_duration
from gistmill.training.request import TrainingOptions, TrainingRequest
from gistmill.training.starting_model import SAMPLE_PAIRS, is_english

_MAX_READING_SHARE = 0.25
_MAX_LOGGED_ERRORS = 20
_OPTIONS_OUTSIDE_IDENTITY = ("concurrency", "cache")


class DistillationRun:
    """A run into the locked `directory`. `arguments` are `train`'s, and `training` their values."""

    def __init__(
        self,
        directory: DistillationDirectory,
        options: DistillationOptions,
        training: TrainingOptions,
        arguments: dict[str, Any],
    ) -> None:
        self._directory, self._options = directory, options
        self._training, self._arguments = training, arguments
        self._state, self._display = directory.read_state(), ProgressDisplay(training.quiet)
        self._checker_name = resolve_checker_name(options.checker)
        context = initialize_distributed()
        if context.world_size > 1:
            raise GistmillError(
                "distill runs in one process. Use torchrun with train on its pairs."
            )
        self._device = context.device.type

    def run(self, documents: Texts) -> Model:
        """Run the remaining stages on `documents`, and return the model."""
        directory, state = self._directory, self._state
        texts = self._read_documents(documents)
        request = self._validate_training(texts)
        self._check_identity(texts, request)
        if state.stage == "finished":
            self._display.log(f"This run has already finished. Its model is in {directory.path}.")
            return load(directory.path)
        if state.stage == "labelling":
            self._label_documents(texts)
            gc.collect()  # frees the teacher's memory for training
        if state.stage == "training":
            self._train_student()
        self._write_report(request)
        return load(directory.path)

    def _read_documents(self, documents: Texts) -> list[str]:
        state, display, seconds = self._state, self._display, self._training.budget.seconds
        # A resumed run reads the same documents, unless a new budget may allow more.
        has_same_budget = state.budget[0] == self._training.minutes
        is_resumed = bool(state.identity) and (state.stage != "labelling" or has_same_budget)
        deadline = math.inf
        if not is_resumed:
            state.max_records = None
            deadline = time.monotonic() + _MAX_READING_SHARE * (seconds or math.inf)
        with display.show_spinner("Reading documents"):
            max_words = self._options.excerpt_words
            excerpts = read_excerpts(documents, max_words, deadline, state.max_records)
        display.log(*excerpts.errors[:_MAX_LOGGED_ERRORS], level=logging.ERROR)
        if excerpts.errors:
            self._log_warning(f"{len(excerpts.errors):,} could not be read, and were left out")
        if not excerpts.is_complete:
            state.max_records = excerpts.record_count
            self._log_warning(
                f"Reading took {_MAX_READING_SHARE:.0%} of minutes, so only the first "
                f"{excerpts.record_count:,} documents are used"
            )
        display.log(excerpts.describe_documents())
        return excerpts.texts

    def _log_warning(self, message: str) -> None:
        self._display.log(message, level=logging.WARNING)

    def _validate_training(self, texts: list[str]) -> TrainingRequest:
        """Raise the errors that `train` would, before any label is paid for."""
        sample = [Pair(text, text, "") for text in texts[:SAMPLE_PAIRS]]
        pairs = [pair[:2] for pair in sample]
        request = build_training_request(pairs, self._directory.training, **self._arguments)
        if request.parent is not None:
            check_parent(request.resolve_settings()[0], request.parent)
        if self._training.valid is not None and not list(read_pairs(self._training.valid)):
            raise GistmillError("valid has no pairs.")
        uses_default_checker = self._options.min_support and self._checker_name == DEFAULT_CHECKER
        if uses_default_checker and not is_english(sample):
            self._log_warning(
                "The documents are not English, but the default checker is. Give a multilingual "
                "--checker, or --min-support 0"
            )
        return request

    def _check_identity(self, texts: list[str], request: TrainingRequest) -> None:
        """Record the arguments. Once there are weights, they must be those of the stored run."""
        state, training = self._state, self._training
        values = {
            k: v for k, v in asdict(self._options).items() if k not in _OPTIONS_OUTSIDE_IDENTITY
        }
        values |= {
            "documents": hash_values(texts),
            "starting model": request.parent_name,
            "settings": (training.preset, sorted(request.overrides.items())),
            "seed": training.seed,
        }
        identity = {name: hash_values(ascii(str(value))) for name, value in values.items()}
        budget = training.minutes, training.steps
        changed = [name for name in identity if state.identity.get(name) != identity[name]]
        if state.stage == "finished" and state.budget != budget:
            changed.append("budget")
        if changed and state.stage != "labelling":
            raise self._directory.build_overwrite_error(
                f"a model whose run differs in its {changed[0]}"
            )
        if changed:
            state.labelling_seconds, state.training_rate = 0.0, None
        state.identity, state.budget = identity, budget
        self._directory.write_state(state)

    def _create_budget(self) -> TimeBudget:
        measure_rate = partial(
            measure_training_rate,
            arguments=self._arguments,
            device=self._device,
            parent_directory=self._directory.work,
        )
        start_time = self._training.start_time - self._state.labelling_seconds
        seconds = self._training.budget.seconds or math.inf
        return TimeBudget(seconds, start_time, measure_rate, self._state.training_rate)

    def _save_state(self, budget: TimeBudget) -> None:
        state = self._state
        state.labelling_seconds, state.training_rate = budget.elapsed_seconds, budget.rate
        self._directory.write_state(state)

    def _record_progress(
        self, labeller: Labeller, teacher: CachedTeacher, budget: TimeBudget, total: int
    ) -> None:
        self._save_state(budget)
        self._display.log(
            f"{format_duration(budget.elapsed_seconds)}  "
            f"{labeller.statistics.document_count:,} of {total:,} documents  "
            f"{len(labeller.pairs):,} pairs  "
            f"{teacher.input_tokens:,} input and {teacher.output_tokens:,} output tokens"
        )

    def _label_documents(self, texts: list[str]) -> None:
        directory, options, state = self._directory, self._options, self._state
        budget, total = self._create_budget(), min(len(texts), options.max_labels or len(texts))
        with self._display.show_spinner("Loading the teacher"):
            teacher = load_teacher(
                options.teacher_name, self._device, options.teacher_model, options.concurrency
            )
        label_options = options.resolve_label_options(teacher.default_options)
        with (
            open_cached_teacher(teacher, directory.cache) as cached_teacher,
            open_cached_checker(self._checker_name, self._device, directory.cache) as checker,
        ):
            cached = cached_teacher.find_cached(texts, label_options)
            self._display.log(f"Labelling with {teacher.name}. {len(cached):,} labels are cached.")
            is_limited = total < len(texts) or budget.total_seconds < math.inf
            documents = order_documents(texts, cached, self._training.seed, is_limited)
            labeller = Labeller(cached_teacher, label_options, checker, options.min_support)
            on_round = partial(self._record_progress, labeller, cached_teacher, budget, total)
            labeller.label_documents(islice(documents, total), budget, on_round)
        write_pairs(directory.pairs, sorted(labeller.pairs))
        write_pairs(directory.held_out, labeller.held_out)
        state.stage, state.statistics = "training", labeller.statistics
        state.teacher, state.prompt = teacher.name, label_options.prompt
        state.report_seconds = labeller.estimate_report_seconds()
        self._save_state(budget)
        self._display.log(*report.describe_labels(state))
        if failure := state.statistics.first_failure:
            self._log_warning(f"The first request that failed: {failure}")

    def _train_student(self) -> None:
        directory, state, minutes = self._directory, self._state, self._training.minutes
        if minutes is not None:
            minutes -= (state.labelling_seconds + state.report_seconds) / 60
            if minutes <= 0:
                raise GistmillError(
                    "The time budget expired before training. Increase minutes: the labels are "
                    "cached."
                )
        arguments: dict[str, Any] = {**self._arguments, "minutes": minutes}
        train(directory.pairs, directory.training, **arguments)
        state.stage = "reporting"
        directory.write_state(state)

    def _write_report(self, request: TrainingRequest) -> None:
        directory, state = self._directory, self._state
        student, name = load(directory.training), request.parent_name
        if request.parent and request.parent.config.has_heads and name in ("article", "headline"):
            name = "headline" if student.settings.style == "headline" else "article"
        with (
            self._display.show_spinner("Comparing the student with the teacher"),
            open_cached_checker(self._checker_name, self._device, directory.cache) as checker,
        ):
            held_out, before = list(read_pairs(directory.held_out)), load(name) if name else None
            result = report.build_report(held_out, state, before, student, checker)
        lines = [*report.format_examples(result), "", *report.format_scores(result)]
        write_json(directory.work / "report.json", result)
        write_bytes(directory.work / "report.txt", "\n".join([*lines, ""]).encode())
        min_support = self._options.min_support
        directory.publish_model(
            state, report.build_card_sections(state, result, self._checker_name, min_support)
        )
        self._display.log("", *lines, "", f"The distilled model is in {directory.path}.")
