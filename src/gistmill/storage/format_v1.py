"""The stored names of formats 1 and 2. Changing one makes saved models and checkpoints unreadable.

The attribute names of the network's modules, and the fields of `Settings` and
`TransformerConfig`, are stored too. `name=` gives the stored key of a field.
"""

from typing import Literal, NamedTuple

import msgspec
from msgspec import field

from gistmill.config.settings import Settings

FORMAT_VERSION = 2
"""Format 2 adds the student, in keys that have defaults. So format 1 reads unchanged."""

MANIFEST_FILE = "model.json"
VOCABULARY_FILE = "vocabulary.json"
WEIGHTS_FILE = "weights.safetensors"
FLOAT32_WEIGHTS_FILE = "weights-float32.safetensors"
CONCEPTS_FILE = "concepts.safetensors"
TOPICS_FILE = "topics.safetensors"
BACKBONE_FILE = "backbone.json"
TOKENIZER_FILE = "tokenizer.json"
MODEL_CARD_FILE = "README.md"
RUN_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
METRICS_FILE = "metrics.jsonl"

GRAPH_NAMES = ("prepare", "encode", "step", "explain")
HEAD_GRAPH_OUTPUTS = {"select": ("summary", "headline", "tokens"), "verify": ("support",)}
HEAD_INPUTS = ("ids", "numbers", "segments")
MEMORY_PREFIX, STATE_PREFIX, NEXT_PREFIX = "memory.", "state.", "next."
# In the field order of EncoderInputs, DecoderStepInputs and TokenAttribution:
ENCODE_INPUTS = (
    "ids",
    "columns",
    "own",
    "instances",
    "concept_ids",
    "concept_columns",
    "concept_weights",
    "theta",
)
DECODER_INPUTS = ("ids", "recent", "remaining")
EXPLAIN_OUTPUTS = ("shares", "copied", "generalised", "topic")
# After DECODER_INPUTS, in the argument order of an engine's `step` and `explain_step`:
STEP_INPUTS = ("banned", "count")
EXPLAIN_INPUTS = ("next_columns", "next_ids")
STEP_OUTPUTS = ("probabilities", "choices")


class VersionedFile(msgspec.Struct):
    format: int


class LengthStatistics(msgspec.Struct, frozen=True):
    """The lengths of the training pairs, in tokens."""

    min_summary_length: int = field(name="shortest")
    """The 5th percentile."""
    document_lengths: list[float] = field(name="documents")
    summary_lengths: list[float] = field(name="summaries")
    """The mean summary length at each of the ascending `document_lengths`."""


class Manifest(VersionedFile, kw_only=True):
    settings: Settings
    lengths: LengthStatistics
    shortlist_size: int = field(name="common")
    graph_weights: dict[str, list[str]]
    checksums: dict[str, int]
    adapted_to: tuple[str, ...] = ()
    has_float32_weights: bool = False
    has_word_pieces: bool = False
    shares_files_with: Literal["article"] | None = None
    """The bundled model whose directory has every file but this one."""


class VocabularyFile(msgspec.Struct):
    words: list[str]
    generatable_count: int = field(name="writable")
    cased: list[str]


class SubwordRecord(msgspec.Struct):
    """The keys of BACKBONE_FILE that describe TOKENIZER_FILE."""

    size: int = field(name="pieces")
    special_ids: tuple[int, ...] = field(name="specials")
    prompt: str


class PretrainedSource(msgspec.Struct, frozen=True):
    """The keys of BACKBONE_FILE that say where the initial weights came from."""

    name: str
    family: Literal["t5", "bart", "bert"]
    revision: str | None = None


class Budget(NamedTuple):
    steps: int | None = None
    seconds: float | None = None


class RunIdentity(msgspec.Struct, frozen=True):
    """A command resumes a run only if all of these are equal."""

    data: str
    settings: Settings
    seed: int
    starting_model: str | None
    concepts: int | None
    """The checksum of the concept table."""
    purpose: str
    """The objective's `description`."""


class RunRecord(VersionedFile):
    identity: RunIdentity
    finished_within: Budget | None = None
    preprocessing_version: int = field(default=1, name="preprocessing")


class TrainingProgress(msgspec.Struct):
    """The metadata of a checkpoint."""

    step: int = 0
    pair_count: int = field(default=0, name="pairs")
    seconds: float = 0.0
    """Summed over every command of the run."""
    step_seconds: float = 0.0
    """The part of `seconds` spent on updates."""
    best_loss: float | None = None
    best_step: int = 0
    stale_validation_count: int = field(default=0, name="stale")
    plateau_step: int | None = field(default=None, name="stalled_at")
    """The step at which `patience` was exhausted and the final cooldown began."""
    log_bytes: int = 0
