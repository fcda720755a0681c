"""An unbatched, double-precision reference implementation of the LSTM network's equations.

Equation numbers are the concept paper's, except for topics. Coverage and context feeding are See et
al.'s.
"""

import math
from collections import defaultdict

import numpy as np

UNK, END = 0, 1


def compute_sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - np.max(x)) / np.exp(x - np.max(x)).sum()


def compute_bucket(n):
    return min(39, int(10 * math.log(1 + n / 8) + 0.01))


class ReferenceNetwork:
    """Words are ids. Those from the vocabulary size up are out of vocabulary."""

    def __init__(self, network):
        self.settings = network.settings
        self.w = {
            name.removeprefix("backbone."): value.numpy().astype(float)
            for name, value in network.state_dict().items()
        }
        self.size = len(self.w["tables.bias"])

    def apply_linear(self, name, x):
        return self.w[f"{name}.weight"] @ x + self.w.get(f"{name}.bias", 0)

    def embed(self, word):
        return 4 * self.w["tables.embedding"][word if word < self.size else UNK]

    def step_lstm(self, name, x, h, c):
        w = self.w
        gates = w[f"{name}.weight_ih_l0"] @ x + w[f"{name}.bias_ih_l0"]
        gates += w[f"{name}.weight_hh_l0"] @ h + w[f"{name}.bias_hh_l0"]
        i, f, g, o = np.split(gates, 4)
        c = compute_sigmoid(f) * c + compute_sigmoid(i) * np.tanh(g)
        return compute_sigmoid(o) * np.tanh(c), c

    def run_lstm(self, name, inputs):
        h = c = np.zeros(self.settings.encoder_size)
        for x in inputs:
            h, c = self.step_lstm(name, x, h, c)
            yield h

    def encode(self, source):
        states = [self.embed(word) for word in source]
        if self.settings.hints:
            for i, word in enumerate(source):
                states[i] += self.w["hints.position.weight"][compute_bucket(i)]
                states[i] += self.w["hints.count.weight"][min(source.count(word), 8) - 1]
        for layer in range(self.settings.encoder_layers):
            right = list(self.run_lstm(f"encoder.rightward.{layer}", states))
            left = list(self.run_lstm(f"encoder.leftward.{layer}", states[::-1]))[::-1]
            states = [np.concatenate(both) for both in zip(right, left, strict=True)]
        return states, np.concatenate([right[-1], left[0]])

    def score(self, h, s, coverage_total):
        """Eq. 2, before the softmax."""
        key, query = self.apply_linear("attention.key", h), self.apply_linear("attention.query", s)
        coverage = self.w.get("attention.coverage", np.zeros(1)) * coverage_total
        if self.settings.attention == "dot":
            return key @ query / math.sqrt(len(key)) + coverage[0]
        return self.w["attention.v"] @ np.tanh(key + query + coverage)

    def match_source(self, source, history):
        weights = np.zeros(len(source))
        for i in range(len(source)):
            for back in range(min(3, i + 1, len(history))):
                if source[i - back] != history[-1 - back]:
                    break
                weights[i] += 16**back
        return weights / max(1, weights.sum())

    def compute_concept_weights(self, candidates, logits, uniform_sample):
        """Return the weight that one source word gives each of its `candidates`."""
        options, strength = self.settings.concepts, sum(weight for _, weight in candidates)
        beta = softmax(logits[[c if c < self.size else UNK for c, _ in candidates]])  # Eq. 3
        prior = np.array([weight for _, weight in candidates]) / strength
        gamma = math.exp(self.w["concept_pointer.log_gamma"][0])
        weights = (prior + gamma * beta) / (1 + gamma)  # Eq. 4
        chosen = range(len(candidates))
        if options.selection == "argmax":  # Eq. 6
            chosen = [beta.argmax()]
        elif options.selection == "random" and uniform_sample is not None:  # Eq. 7
            chosen = [np.searchsorted(weights.cumsum(), uniform_sample, "right")]
        return [(candidates[j][0], strength * weights[j]) for j in chosen]

    def compute_topic_weights(self, theta, p_vocab):
        """The topic paper's Eq. 6."""
        mu, options = self.w["tables.topics"], self.settings.topics
        scores = np.log(np.exp(mu) @ theta) if options.blend else mu @ theta
        scores[self.w["tables.topical"] == 0] = -np.inf
        return p_vocab * np.exp(scores) if options.in_context else softmax(scores)

    def mix_sources(self, sources, query):
        """Eq. 5 and 8. Each source is a distribution, and its log mass joins its gate logit."""
        masses = {name: sum(weight for _, weight in weights) for name, weights in sources.items()}
        logits = {"vocabulary": 0}
        for name in sources.keys() - logits.keys():
            if masses[name]:
                gate = self.apply_linear(f"mixture.gates.{name}", query)[0]
                logits[name] = gate + math.log(masses[name])
        parts = defaultdict(lambda: defaultdict(float))
        for name, share in zip(logits, softmax(np.array(list(logits.values()))), strict=True):
            for word, weight in sources[name]:
                parts[word][name] += share * weight / masses[name]
        return parts

    def iterate_steps(self, source, summary, countdown, **knowledge):
        """Yield the distribution and the coverage loss at each word of `summary`."""
        for parts, coverage_loss in self.iterate_source_parts(
            source, summary, countdown, **knowledge
        ):
            yield (
                defaultdict(float, {w: sum(each.values()) for w, each in parts.items()}),
                coverage_loss,
            )

    def iterate_source_parts(
        self, source, summary, countdown, concepts=None, theta=None, uniform_sample=None
    ):
        """As `iterate_steps`, with each word's probability split by its sources."""
        settings = self.settings
        states, final = self.encode(source)
        dot = settings.attention == "dot"
        values = np.array([self.apply_linear("attention.key", h) if dot else h for h in states])
        s, c = np.split(self.apply_linear("bridge", final), 2)
        s, context = np.tanh(s), np.zeros(values.shape[1])
        coverage, visited = np.zeros(len(source)), np.zeros(len(source))
        for t in range(len(summary)):
            y = x = self.embed(summary[t - 1] if t else END)
            if settings.countdown:
                x = x + self.w["countdown.weight"][compute_bucket(countdown[t])]
            if settings.feed_context:
                x = x + self.apply_linear("feed", context)
            if settings.trail:
                matches = self.match_source(source, summary[:t])
                visited += matches
                x = x + self.apply_linear("trail.read", matches @ values)
            s, c = self.step_lstm("decoder", x, s, c)
            e = np.array([self.score(h, s, coverage[i]) for i, h in enumerate(states)])
            if settings.trail:
                next_weight, later_weight, used_weight = 4 * self.apply_linear("trail.steer", s)
                for i in range(len(source)):
                    e[i] += (
                        next_weight * (matches[i - 1] if i else 0)
                        + later_weight * matches[:i].sum()
                    )
                    e[i] += used_weight * min(1, visited[i])
            alpha = softmax(e)
            context = alpha @ values
            output = self.w.get("tables.output", self.w["tables.embedding"])
            hidden = self.apply_linear("output", np.concatenate([s, context]))
            logits = output @ hidden + self.w["tables.bias"]
            p_vocab = softmax(logits)  # Eq. 1
            query, sources = np.concatenate([s, context, y]), {"vocabulary": [*enumerate(p_vocab)]}
            if settings.copy:
                sources["copy"] = list(zip(source, alpha, strict=True))
            if settings.concepts.enabled:
                sources["concept"] = [
                    (concept, alpha[i] * weight)
                    for i, word in enumerate(source)
                    if word in concepts
                    for concept, weight in self.compute_concept_weights(
                        concepts[word], logits, uniform_sample
                    )
                ]
            if settings.topics.enabled:
                sources["topic"] = list(enumerate(self.compute_topic_weights(theta, p_vocab)))
            yield self.mix_sources(sources, query), np.minimum(alpha, coverage).sum()
            coverage = coverage + alpha
