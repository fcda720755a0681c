"""Sample the student's own headlines, for a judge to label as correct or faulty."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

from records import to_prose

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.document.content import Content
from gistmill.document.document import Block, Document
from gistmill.preprocessing.selection import select_lead

OPTIONS = GenerationOptions(beam=6)
LENGTH_FACTORS = 0.6, 0.8, 1.0, 1.0, 1.0, 1.25
BEST_COUNT, RANDOM_COUNT, MAX_WORDS = 2, 2, 100


def sample_hypotheses(model: Path, sentences: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each of `sentences` with its best hypotheses and some others, at a random length."""
    generator, rng = gistmill.load(model, threads=1).pipeline.generator, random.Random(0)
    for batch in batched(sentences, 128, strict=False):
        documents = {}
        for index, text in enumerate(map(to_prose, batch)):
            content = Content(Document(text, [Block("paragraph", 0, len(text))]))
            prepared = generator.prepare_passage(content, select_lead(content, MAX_WORDS), OPTIONS)
            documents[index] = prepared.scale_target(rng.choice(LENGTH_FACTORS))
        for index, candidates in generator.search_candidates(documents, OPTIONS):
            texts = [" ".join(c.sentences[0]) for c in candidates if c.is_finished and c.sentences]
            best, others = texts[:BEST_COUNT], texts[BEST_COUNT:]
            yield batch[index], best + rng.sample(others, min(RANDOM_COUNT, len(others)))
