"""Synthetic summarization tasks, each of which needs one source of the mixture."""

import json
import random

TINY_SETTINGS = {
    "embedding_size": 24,
    "encoder_size": 12,
    "decoder_size": 24,
    "attention_size": 16,
    "batch_size": 16,
    "learning_rate": 0.02,
    "warmup_steps": 5,
    "dropout": 0.05,
    "min_count": 8,
    "no_repeat": 3,
    "concepts.enabled": False,
    "topics.enabled": False,
    "topics.count": 4,
}
CONCEPTS_AND_TOPICS = {"concepts.enabled": True, "topics.enabled": True}
CITIES = ["Paris", "Lima", "Oslo", "Cairo", "Hanoi", "Quito"]
FILLER = ["the", "weather", "was", "mild", "and", "crowds", "were", "small", "all", "day", "long"]


def generate_copy_pairs(count, seed=0):
    """Each summary needs a name that no other pair has, and a verb that its document lacks."""
    rng = random.Random(seed)
    pairs = []
    for _ in range(count):
        name, city = "".join(rng.choices("bdfgklmnprstvz", k=7)).title(), rng.choice(CITIES)
        before, after = (" ".join(rng.choices(FILLER, k=rng.randint(2, 8))) for _ in range(2))
        size = rng.randint(10, 99999)
        document = f"Today {before}, as mayor {name} flew to {city} with {size} aides, {after}."
        pairs.append((document, f"{name} visits {city}.\nAbout {size} aides follow."))
    return pairs


THINGS, GROUPS = ["fruit", "bird", "flower", "fish"], ["company", "band", "club", "party"]
FIELDS = ["sport", "finance", "weather", "travel"]


def generate_word(rng):
    return "".join(rng.choices("bdfgklmnprstvz", k=8))


def generate_concept_pairs(count, seed=0):
    """Pairs, and the lines of a concept file. Each name is new, and is both a thing and a group.

    The verb decides which of the two the summary needs.
    """
    rng, pairs, lines = random.Random(seed), [], []
    for _ in range(count):
        name, thing, group = generate_word(rng), rng.choice(THINGS), rng.choice(GROUPS)
        lines += [f"{kind}\t{name}\t{rng.randint(5, 9)}\n" for kind in (thing, group)]
        verb, kind = rng.choice([("ate", thing), ("sued", group)])
        before, after = (" ".join(rng.choices(FILLER, k=rng.randint(2, 5))) for _ in range(2))
        pairs.append((f"So {before}, we {verb} {name}, {after}.", f"News of a {kind}"))
    return pairs, lines


def generate_topic_pairs(count, seed=0):
    """A summary names its document's field, whose words are each too rare for the vocabulary."""
    rng = random.Random(0)
    jargon = {field: [generate_word(rng) for _ in range(300)] for field in FIELDS}
    rng = random.Random(seed + 1)
    chosen = rng.choices(FIELDS, k=count)
    return [(" ".join(rng.choices(jargon[field], k=14)), f"All about {field}") for field in chosen]


def count_exact_matches(model, pairs):
    summaries = model.summarize_many(document for document, _ in pairs)
    return sum(s.text == reference for s, (_, reference) in zip(summaries, pairs, strict=True))


def write_pairs(path, pairs):
    path.write_text("".join(json.dumps({"document": d, "summary": s}) + "\n" for d, s in pairs))
    return path
