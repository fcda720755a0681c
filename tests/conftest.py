import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

import gistmill
from support.graph_cache import export_cached_graphs
from support.synthetic import (
    CONCEPTS_AND_TOPICS,
    TINY_SETTINGS,
    generate_concept_pairs,
    generate_copy_pairs,
    generate_topic_pairs,
)

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=150,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_finish():
    """Exclude the imported libraries' objects from garbage collection, which is then faster."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _seed_torch():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _restore_environ(monkeypatch):
    """`datasets.map` rebinds `os.environ` to a copy, in which no patched variable is undone."""
    monkeypatch.setattr(os, "environ", os.environ)


@pytest.fixture(scope="session", autouse=True)
def _cache_exported_graphs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gistmill.training.pipeline.export_graphs", export_cached_graphs)
        yield


@pytest.fixture(scope="session")
def copy_task_model(tmp_path_factory):
    """A model that has learned the synthetic task of `generate_copy_pairs`."""
    out = tmp_path_factory.mktemp("trained") / "model"
    return gistmill.train(
        generate_copy_pairs(1500), out, settings=TINY_SETTINGS, steps=400, quiet=True
    )


@pytest.fixture(scope="session")
def concept_topic_model(tmp_path_factory):
    """A model with all four sources, trained on the concept task and the topic task.

    Its concept file also covers the unseen names of `generate_concept_pairs(100, seed=1)`.
    """
    directory, (pairs, lines) = (
        tmp_path_factory.mktemp("concept_topic_model"),
        generate_concept_pairs(1000),
    )
    (directory / "graph.tsv").write_text("".join(lines + generate_concept_pairs(100, seed=1)[1]))
    return gistmill.train(
        pairs + generate_topic_pairs(1000),
        directory / "model",
        settings=TINY_SETTINGS
        | CONCEPTS_AND_TOPICS
        | {"min_count": 40, "topics.count": 12, "concepts.learned": False},
        concepts=directory / "graph.tsv",
        steps=400,
        quiet=True,
    )


@pytest.fixture(scope="session")
def t5_checkpoint(tmp_path_factory):
    """The directory of a tiny T5 in the layout of `transformers`."""
    from support.backbones import save_backbone

    directory = tmp_path_factory.mktemp("t5")
    save_backbone(directory, "t5")
    return directory


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    """Cache converted backbones in a temporary directory, and keep the hub cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
