"""Statements made from supported ones: corruptions, and claims under a denial or a condition."""

import random
from collections.abc import Iterator, Sequence

from records import Statement

from gistmill.text.lexicon import LINKING_WORDS, NEGATIONS, OPTIONAL_TAIL_OPENERS, is_content_word

SPEAKERS = [
    "officials",
    "police",
    "the government",
    "scientists",
    "the company",
    "a court",
    "experts",
    "doctors",
]
QUALIFYING_FRAMES = [
    ("it is false that {claim} , {speaker} said", "it is false that {short}"),
    ("it is not true that {claim} , according to {speaker}", "not true that {short}"),
    ("{speaker} denied that {claim}", "{speaker} denied that {short}"),
    ("{speaker} dismissed reports that {claim}", "{speaker} dismissed reports that {short}"),
    ("{speaker} disproved the idea that {claim}", "{speaker} disproved idea that {short}"),
    ("{speaker} withdrew accusations that {claim}", "{speaker} withdrew accusations that {short}"),
    ("{speaker} found no evidence that {claim}", "no evidence that {short}"),
    ("{speaker} doubted that {claim}", "{speaker} doubted that {short}"),
    ("{speaker} asked whether {claim}", "{speaker} asked whether {short}"),
    ("a hoax message said that {claim}", "hoax message said that {short}"),
    ("a lawsuit alleges that {claim}", "lawsuit alleges {short}"),
    ("rumours spread online that {claim}", "rumours spread that {short}"),
    ("if {condition} , {claim}", "{short} if {condition}"),
    ("{claim} only if {condition}", "{short} only if {condition}"),
    ("{claim} unless {condition}", "{short} unless {condition}"),
]
NEUTRAL_FRAMES = [
    "{speaker} said that {claim}",
    "{speaker} confirmed on monday that {claim}",
    "{speaker} announced that {claim}",
    "{claim} , according to {speaker}",
]
MAX_CONDITION_WORDS = 7


def is_inside_phrase(words: list[str], index: int) -> bool:
    """Return whether a text that ends before `words[index]` is likely to be incomplete."""
    is_attached = is_content_word(words[index]) or words[index] in ("of", "'s", "'")
    return is_attached and words[index] not in OPTIONAL_TAIL_OPENERS and words[index - 1] != ","


def corrupt_words(
    words: list[str], premise: list[str], other: list[str], rng: random.Random
) -> list[str]:
    """Return `words` with one fault. `other` is an unrelated statement."""
    index = rng.randrange(1, len(words))
    contents = [i for i, word in enumerate(words) if is_content_word(word)] or [0]
    numbers = [i for i in contents if words[i][0].isdigit()]
    links = [i for i, word in enumerate(words) if word in LINKING_WORDS and i > 1]
    target = rng.choice(numbers or contents)
    match rng.randrange(12):
        case 8 | 9 if len(words) > 5 and words[-1] != ".":  # an ending inside a phrase
            ends = range(len(words) // 2, len(words))
            return words[: rng.choice([i for i in ends if is_inside_phrase(words, i)] or [None])]
        case 10 | 11 if words[-1] in premise:  # the start of one more phrase
            start = len(premise) - premise[::-1].index(words[-1])
            ends = range(start + 1, min(start + 5, len(premise)))
            end = rng.choice([i for i in ends if is_inside_phrase(premise, i)] or [start])
            return words + premise[start:end]
        case 0 if links:  # an ending that needs a complement
            return words[: rng.choice(links) + 1]
        case 1 if NEGATIONS.intersection(words):
            return [word for word in words if word not in NEGATIONS]
        case 1 if links:
            return [*words[: links[0] + 1], "not", *words[links[0] + 1 :]]
        case 2:  # a repetition
            return words[:index] + words[max(0, index - rng.randint(1, 3)) :]
        case 3 if len(contents) > 3:  # exchanged roles
            first, second = contents[0], rng.choice(contents[2:])
            return [words[{first: second, second: first}.get(i, i)] for i in range(len(words))]
        case 4 | 5:  # a word from elsewhere in the premise, or from another text
            is_number = words[target][0].isdigit()
            pool = [w for w in rng.choice([premise, premise, other]) if is_content_word(w)]
            pool = [w for w in pool if w[0].isdigit() == is_number and w not in words]
            return [*words[:target], rng.choice(pool or words), *words[target + 1 :]]
        case 6:  # a splice at an arbitrary position
            start = rng.randrange(len(premise))
            return words[:index] + premise[start : start + rng.randint(2, 6)]
    return words[: max(1, index // 2)] + words[index // 2 + rng.randint(2, 4) :]


def generate_corruptions(
    supported: Sequence[Statement], count: int, rng: random.Random
) -> Iterator[Statement]:
    for statement in rng.choices(supported, k=count):
        words, other = statement.text.split(), rng.choice(supported).text.split()
        text = " ".join(corrupt_words(words, statement.premise.split(), other, rng))
        if text != statement.text:
            yield Statement(statement.premise, text, statement.origin, support=0.02)


def generate_framed_claims(
    headlines: Sequence[Statement], count: int, rng: random.Random
) -> Iterator[Statement]:
    """Yield a qualified claim's headline with and without its qualifier, and a reported one's."""
    conditions = [s.text for s in headlines if len(s.text.split()) <= MAX_CONDITION_WORDS]
    claims = [s for s in headlines if len(s.premise.split()) < 32 and " said" not in s.premise]
    for source in rng.choices(claims, k=count) if claims and conditions else ():
        values = {"claim": source.premise.removesuffix(" ."), "short": source.text}
        values |= {"speaker": rng.choice(SPEAKERS), "condition": rng.choice(conditions)}
        premise, text = (frame.format_map(values) for frame in rng.choice(QUALIFYING_FRAMES))
        yield Statement(f"{premise} .", text, source.origin, "headline", support=0.98)
        yield Statement(f"{premise} .", source.text, source.origin, support=0.0)
        reported = rng.choice(NEUTRAL_FRAMES).format_map(values)
        yield Statement(f"{reported} .", source.text, source.origin, support=0.95)
