"""`train`, `reinforce` and `adapt`. Each validates its arguments before it imports PyTorch."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gistmill.config.settings import Settings
from gistmill.corpus.documents import Texts
from gistmill.corpus.pairs import Pairs, read_pairs
from gistmill.corpus.reader import PathLike
from gistmill.errors import GistmillError
from gistmill.extras import require_extra
from gistmill.inference.model import Model
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import read_model
from gistmill.training.objectives.reward import RewardFunction
from gistmill.training.request import TrainingOptions, TrainingRequest
from gistmill.training.starting_model import SAMPLE_PAIRS, find_reason_for_scratch


def _build_request(
    model: PathLike | Model | None,
    pairs: Pairs,
    out: PathLike,
    arguments: dict[str, Any],
    **flags: bool,
) -> TrainingRequest:
    require_extra("train", "Training")
    options = TrainingOptions(**arguments)
    overrides, name = (
        options.read_overrides(),
        model.directory if isinstance(model, Model) else model,
    )
    rows, start = read_pairs(pairs), ""
    if name is None and options.preset is None:
        Settings().apply_overrides(overrides)  # reports an invalid one before any pair is read
        sample = list(islice(rows, SAMPLE_PAIRS))
        rows, reason = chain(sample, rows), find_reason_for_scratch(sample, overrides, Path(out))
        name = None if reason else "article"
        start = f"from scratch, since {reason}" if reason else "from the bundled student"
    parent = None if name is None else read_model(resolve_model_directory(name))
    request = TrainingRequest(
        pairs, rows, Path(out), options, overrides, parent, start, parent_name=name, **flags
    )
    if parent and not request.inherits_settings:
        if not parent.config.pretrained or parent.config.is_student:
            raise GistmillError(f"{name} is not a T5 or BART. To fine-tune it, use --from.")
        request = replace(
            request, parent=parent._replace(config=replace(parent.config, generation=None))
        )
    request.validate()
    return request


def build_training_request(
    pairs: Pairs,
    out: PathLike,
    start_from: PathLike | Model | None = None,
    backbone: PathLike | None = None,
    **options: Any,
) -> TrainingRequest:
    """Validate the arguments of `train`, and choose the starting model. Nothing is written."""
    if start_from is not None and backbone is not None:
        raise GistmillError("Give start_from or backbone, not both.")
    flags = {"inherits_settings": backbone is None, "widens_shortlist": True}
    return _build_request(backbone or start_from, pairs, out, options, **flags)


def train(
    pairs: Pairs,
    out: PathLike,
    *,
    start_from: PathLike | Model | None = None,
    backbone: PathLike | None = None,
    **options: Any,
) -> Model:
    """Train a summarizer, or resume the same run, and return it.

    By default it fine-tunes the bundled student on English pairs. It starts from scratch for other
    languages, or with a `preset` or a setting of the LSTM.

    Args:
        pairs: A path, a data frame, or an iterable of paths, (document, summary) pairs or mappings.
        out: The output directory: new, empty, or that of the same run.
        start_from: A model to fine-tune.
        backbone: A pretrained T5 or BART to build on.
        **options: `valid` pairs; `settings`, which override the TOML file `config`, which overrides
            the `preset`; a budget of `minutes` for the whole call, or of `steps`; `seed`;
            `concepts`, a file in the Microsoft Concept Graph's format; and `quiet`.

    Raises:
        GistmillError: If an argument or a pair is invalid, or `out` holds anything else.
        KeyboardInterrupt: On Ctrl-C, after saving a usable model and a checkpoint.
    """
    request = build_training_request(pairs, out, start_from, backbone, **options)
    from gistmill.training.objectives.likelihood import LikelihoodFactory
    from gistmill.training.pipeline import run_training

    return run_training(request, LikelihoodFactory())


def reinforce(
    model: PathLike | Model,
    pairs: Pairs,
    out: PathLike,
    *,
    reward: RewardFunction | None = None,
    **options: Any,
) -> Model:
    """Fine-tune a copy of a model by self-critical policy gradient, and return it.

    Args:
        model: The starting model.
        pairs: As for `train`.
        out: As for `train`.
        reward: Replaces ROUGE. `reward(summaries, references, documents)` takes three lists of
            strings, and returns a number from about 0 to 1 for each summary.
        **options: As for `train`, except `preset`.

    Raises:
        GistmillError: As for `train`, or if `reward` returns anything else.
    """
    if reward is not None and not callable(reward):
        raise GistmillError("reward must be a function. To mix ROUGE scores, see reinforce.rouge1.")
    if options.get("preset") is not None:
        raise GistmillError("Reinforcement keeps the model's own preset. Change single settings.")
    request = _build_request(model, pairs, out, options)
    from gistmill.training.objectives.policy_gradient import PolicyGradientFactory
    from gistmill.training.pipeline import run_training

    return run_training(request, PolicyGradientFactory(reward))


def adapt(
    model: PathLike | Model, pairs: Pairs, out: PathLike, *, to: Texts, **options: Any
) -> Model:
    """Fine-tune a copy of a model on the pairs closest to a target domain, and return it.

    Args:
        model: The starting model.
        pairs: As for `train`.
        out: As for `train`.
        to: Documents of the target domain: a file name, or anything that `summarize_many` takes.
        **options: As for `train`.

    Raises:
        GistmillError: As for `train`, or if no pair is closer to `to` than the others.
    """
    request = _build_request(model, pairs, out, options)
    from gistmill.training.objectives.adaptation import AdaptationFactory
    from gistmill.training.pipeline import run_training

    return run_training(request, AdaptationFactory(to))
