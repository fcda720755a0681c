import copy
import itertools
import logging
import math

import pytest
import torch

import gistmill
from gistmill import GistmillError
from gistmill.storage.model_directory import read_model
from gistmill.text.vocabulary import END
from gistmill.training.objectives import policy_gradient
from gistmill.training.objectives.base import TrainingContext
from gistmill.training.workers import WorkerPool
from support.commands import invoke_cli
from support.networks import (
    are_weights_equal,
    build_tiny_settings,
    create_random_network,
    prepare_dataset,
    read_metrics,
)
from support.reference_network import ReferenceNetwork
from support.synthetic import CONCEPTS_AND_TOPICS, TINY_SETTINGS, generate_copy_pairs, write_pairs
from support.training import CPU, PAIRS, build_config, interrupt_at_step, read_files


class EnumerableTask:
    """One document, and summaries of at most two words: few enough to list."""

    def __init__(self, monkeypatch, reward, samples, share=1):
        monkeypatch.setattr(policy_gradient, "_MAX_LENGTH_RATIO", 0)
        overrides = {"reinforce.share": share, "reinforce.samples": samples, "min_count": 1}
        settings = build_tiny_settings(**overrides, countdown=False, batch_size=1)
        data = prepare_dataset([("cat dog cat", "dog"), ("dog cat", "cat")], settings)
        config = build_config(data, settings)
        self.words, self.network = (
            data.vocabulary.words,
            create_random_network(settings, 5, spread=0.2),
        )
        self.source = data.ids[data.train.corpus.documents.pad_rows(data.train.rows, 9)][0].tolist()
        with WorkerPool(CPU, 1, 1) as workers:
            context = TrainingContext(data, None, config, {}, self.network, workers, 0)
            step = policy_gradient.PolicyGradient(context, reward).build_step(0)
            loss = step.shards[0](self.network, dict(self.network.tables)).total
        self.gradients = torch.autograd.grad(loss, list(self.network.parameters()))

    def perturb_network(self, directions, distance):
        network = copy.deepcopy(self.network)
        for parameter, direction in zip(network.parameters(), directions, strict=True):
            parameter.data += distance * direction
        return network

    def compute_expected_reward(self, network, reward):
        total = 0
        for summary in [(END,), *itertools.product([0, 2, 3, 4], range(5))]:
            steps = zip(
                ReferenceNetwork(network).iterate_steps(self.source, summary, [0, 0]),
                summary,
                strict=True,
            )
            text = " ".join(self.words[word] for word in summary if word > END)
            total += math.prod(step[w] for (step, _), w in steps) * reward([text], None, None)[0]
        return total


def test_gradient_matches_finite_differences(monkeypatch):
    def count_animals(summaries, references, documents):
        return [0.3 + text.count("dog") - 0.5 * text.count("cat") for text in summaries]

    task = EnumerableTask(monkeypatch, count_animals, 4096)
    norm = torch.nn.utils.get_total_norm(task.gradients)
    gradient_direction = [gradient / norm for gradient in task.gradients]
    random_directions = (
        [torch.randn_like(gradient) for gradient in gradient_direction] for _ in range(3)
    )
    for directions, tolerance in [
        (gradient_direction, 0.05),
        *((each, 0.3) for each in random_directions),
    ]:
        ends = [
            task.compute_expected_reward(task.perturb_network(directions, distance), count_animals)
            for distance in (1e-3, -1e-3)
        ]
        estimate = sum((g * d).sum() for g, d in zip(task.gradients, directions, strict=True))
        assert -float(estimate) == pytest.approx(
            (ends[0] - ends[1]) / 2e-3, abs=tolerance * float(norm)
        )


def test_positive_advantage_raises_probability(monkeypatch):
    candidates = []

    def reward_sample(summaries, references, documents):
        candidates.extend(summaries)
        return [0, 1]

    task = EnumerableTask(monkeypatch, reward_sample, 1)

    def is_sample(summaries, references, documents):
        return [summaries[0] == candidates[1]]

    after = task.compute_expected_reward(task.perturb_network(task.gradients, -0.01), is_sample)
    assert after > task.compute_expected_reward(task.network, is_sample) > 0


def test_equal_rewards_give_no_gradient(monkeypatch):
    task = EnumerableTask(monkeypatch, lambda summaries, *_: [0.7] * len(summaries), 50)
    assert not any(gradient.any() for gradient in task.gradients)


def test_samples_setting(monkeypatch):
    counts = []

    def record_count(summaries, references, documents):
        counts.append(len(summaries))
        return [0] * len(summaries)

    EnumerableTask(monkeypatch, record_count, 7)
    assert counts == [1 + 7]


def test_share_interpolates_the_gradients(monkeypatch):
    def compute_gradient(share):
        torch.manual_seed(0)
        task = EnumerableTask(
            monkeypatch, lambda summaries, *_: list(map(len, summaries)), 8, share
        )
        return torch.nn.utils.parameters_to_vector(g.contiguous() for g in task.gradients)

    expected = 0.1 * compute_gradient(1) + 0.9 * compute_gradient(0)
    torch.testing.assert_close(compute_gradient(0.1), expected)


@pytest.fixture(scope="module")
def undertrained_model(tmp_path_factory):
    """It prefers "tactual" to "visits", which it would write a quarter of the time."""
    pairs = [
        (d, s.replace("visits", "tactual") if n % 4 else s)
        for n, (d, s) in enumerate(generate_copy_pairs(2000))
    ]
    out = tmp_path_factory.mktemp("undertrained_model") / "model"
    return gistmill.train(
        pairs, out, settings=TINY_SETTINGS | CONCEPTS_AND_TOPICS, steps=80, quiet=True
    )


def test_command_raises_rouge(undertrained_model, tmp_path, caplog):
    caplog.set_level(logging.INFO, "gistmill")
    pairs, out = write_pairs(tmp_path / "p.jsonl", PAIRS), tmp_path / "out"
    invoke_cli(
        "reinforce",
        undertrained_model.directory,
        pairs,
        "--out",
        out,
        "--steps=50",
        "--set=reinforce.share=1",
        "--set=reinforce.rate=0.5",
    )
    assert "Reinforced on ROUGE" in caplog.text
    scores = gistmill.evaluate(
        {"before": undertrained_model, "after": out}, generate_copy_pairs(100, seed=1)
    ).systems
    assert scores["after"].rouge.rougeL.f1 > scores["before"].rouge.rougeL.f1 + 10


def test_parent_is_never_modified(undertrained_model, tmp_path):
    before = read_files(undertrained_model.directory)
    gistmill.reinforce(undertrained_model, PAIRS, tmp_path, steps=2, quiet=True)
    with pytest.raises(GistmillError, match="never overwrites"):
        gistmill.reinforce(
            undertrained_model, PAIRS, undertrained_model.directory, steps=1, quiet=True
        )
    assert before == read_files(undertrained_model.directory)


def test_diverging_run_keeps_the_parent(concept_topic_model, tmp_path):
    options = {"settings": {"reinforce.rate": 1e4}, "steps": 5, "quiet": True}
    pairs = [(text, concept_topic_model.summarize(text).text) for text, _ in PAIRS]
    gistmill.reinforce(concept_topic_model, pairs, tmp_path, **options)
    actual, parent = read_model(tmp_path), read_model(concept_topic_model.directory)
    assert are_weights_equal(actual.weights, parent.weights)
    assert actual.config.concepts.to_bytes() == parent.config.concepts.to_bytes()
    assert "the one that it started from" in (tmp_path / "README.md").read_text()


def test_custom_reward(undertrained_model, tmp_path):
    def reward_visits(summaries, references, documents):
        assert all("mayor" in document for document in documents)
        assert all("tactual" in reference for reference in references)
        return ["visits" in summary for summary in summaries]

    pairs = [(document, summary.replace("visits", "tactual")) for document, summary in PAIRS]
    options = {"steps": 25, "quiet": True}
    gistmill.reinforce(undertrained_model, pairs, tmp_path / "a", reward=reward_visits, **options)
    assert [row["reward"] for row in read_metrics(tmp_path / "a")] == [0, 1]


def test_scalar_reward_is_rejected(undertrained_model, tmp_path):
    options = {"steps": 25, "quiet": True}
    with pytest.raises(GistmillError, match=r"must return \d+ finite numbers; got shape \(\)"):
        gistmill.reinforce(
            undertrained_model, PAIRS, tmp_path / "b", reward=lambda *_: 1.0, **options
        )


def test_resume_is_exact(undertrained_model, tmp_path):
    def run_reinforce(name):
        gistmill.reinforce(undertrained_model, PAIRS, tmp_path / name, steps=30, quiet=True)
        return [(row["step"], row["rougeL"]) for row in read_metrics(tmp_path / name)]

    with interrupt_at_step(9):
        run_reinforce("resumed")
    assert run_reinforce("resumed") == run_reinforce("uninterrupted")
    assert are_weights_equal(
        *(read_model(tmp_path / name).weights for name in ("resumed", "uninterrupted"))
    )
