"""Label sentences with the teacher, and score every statement by entailment."""

import logging
import random
import time
from contextlib import nullcontext
from itertools import batched
from pathlib import Path

from msgspec import structs
from records import Statement, append_records, extract_roots, normalize_text, read_records, to_prose

from gistmill.distillation.label_cache import CachedTeacher, open_cached_teacher
from gistmill.distillation.reply_cleaning import clean_reply
from gistmill.distillation.teacher import LabelOptions
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.faithfulness.entailment import load_entailment_scorer

logger = logging.getLogger(__name__)

PROMPT = "Write a short summary for this text: {document}"
MIN_TOKEN_COUNTS = 10, 15
"""The teacher writes a headline of at least each of these lengths."""
MAX_TOKEN_COUNT = 30
MAX_NOVEL_WORDS = 3


def write_headlines(teacher: CachedTeacher, sources: list[Statement]) -> list[Statement]:
    """Return the teacher's distinct headlines for `sources`, except the plainly unsupported."""
    premises, statements = [source.premise for source in sources], {}
    texts = [to_prose(premise)[:1].lower() + to_prose(premise)[1:] for premise in premises]
    for min_tokens in MIN_TOKEN_COUNTS:
        options = LabelOptions(PROMPT, min_tokens, MAX_TOKEN_COUNT, beam=1)
        records = teacher.request_replies(texts, options)
        for source, document, record in zip(sources, texts, records, strict=True):
            text = normalize_text(clean_reply(record.reply, document).text).removesuffix(" .")
            if text and len(extract_roots(text) - extract_roots(source.premise)) <= MAX_NOVEL_WORDS:
                statements[source.premise, text] = structs.replace(source, text=text)
    return list(statements.values())


def label_statements(
    work: Path, checker: str, teacher_name: str | None, device: str, shard: slice, minutes: float
) -> None:
    """Score `shard` of the references, or with `teacher_name` of its headlines, for `minutes`."""
    deadline, scorer = time.monotonic() + 60 * minutes, load_entailment_scorer(checker, device)
    teacher_context = nullcontext()
    if teacher_name:
        cache_directory = work / f"label-cache-{shard.start}"
        teacher_context = open_cached_teacher(load_teacher(teacher_name, device), cache_directory)
    statements = list(
        read_records(work, "unlabelled-*" if teacher_name else "unscored-*", Statement)
    )
    blocks = list(batched(statements, 8, strict=False))  # an article's statements stay in order
    random.Random(0).shuffle(blocks)
    statements = [statement for block in blocks[shard] for statement in block]
    path = work / f"scored-{'teacher' if teacher_name else 'references'}-{shard.start}.jsonl"
    with teacher_context as teacher:
        for batch in map(
            list, batched(statements, 8192 if device == "cuda" else 512, strict=False)
        ):
            batch = write_headlines(teacher, batch) if teacher else batch
            scores = scorer.score_pairs([(to_prose(s.premise), to_prose(s.text)) for s in batch])
            pairs = zip(batch, scores.tolist(), strict=True)
            append_records(path, (structs.replace(s, support=round(p, 3)) for s, p in pairs))
            logger.info(
                "%s: %d statements, mean support %.2f", path.name, len(batch), scores.mean()
            )
            if time.monotonic() > deadline:
                break
