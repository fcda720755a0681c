"""Named sets of settings: two tuned for speed and quality, and the papers' own."""

from msgspec.structs import replace

from gistmill.config.settings import ConceptSettings, Settings, TopicSettings
from gistmill.errors import GistmillError

_PAPERS = Settings(
    min_count=1,
    invent_names=True,
    encoder_size=256,
    decoder_size=256,
    attention="additive",
    attention_size=512,
    tied_embeddings=False,
    trail=False,
    hints=False,
    countdown=False,
    concepts=ConceptSettings(
        enabled=False, learned=False, wordnet=True, selection="argmax", gamma=0.1, learn_gamma=False
    ),
    topics=TopicSettings(enabled=False, blend=False, in_context=False),
    optimizer="adagrad",
    learning_rate=0.15,
    weight_decay=0.0,
    dropout=0.0,
    word_dropout=0.0,
    warmup_steps=0,
    cooldown=0.0,
    averaging=0.0,
    guard="off",
    length_ratio=1.0,
    no_repeat=3,
)
_CONCEPT_PAPER = replace(_PAPERS, vocabulary=150_000, encoder_layers=2, beam=8)
_POINTER_GENERATOR = replace(
    _PAPERS,
    vocabulary=50_000,
    source_words=400,
    summary_words=100,
    feed_context=True,
    batch_size=16,
)

PRESETS = {
    "headline": Settings(),
    "article": Settings(
        source_words=400,
        summary_words=120,
        batch_size=16,
        decoder_size=192,
        dropout=0.0,
        word_dropout=1.0,
        learning_rate=0.006,
        averaging=0.05,
        no_repeat=3,
        shortlist=1000,
        length_ratio=1.15,
    ),
    "seq2seq": replace(_CONCEPT_PAPER, copy=False),
    "concept-pointer": _CONCEPT_PAPER.apply_overrides({"concepts.enabled": True}),
    "pointer-generator": _POINTER_GENERATOR,
    "tag": _POINTER_GENERATOR.apply_overrides({"topics.enabled": True}),
}

STUDENT = Settings(
    source_words=510,
    summary_words=48,
    topics=TopicSettings(count=64),
    learning_rate=0.0005,
    weight_decay=0.01,
    clip_norm=1.0,
    batch_size=32,
    negatives=2000,
    dropout=0.1,
    word_dropout=0.5,
    warmup_steps=10,
    cooldown=0.7,
    shortlist=3000,
    no_repeat=2,
    length_ratio=1.0,
)
"""The student's settings for headlines. Its lengths count WordPiece tokens."""

MAX_HEADLINE_WORDS = 22
_STUDENT_FROZEN_LAYERS = 3
_FEW_PAIRS = 2000
_MAX_FULLY_TUNED_PARAMETERS = 150_000_000
"""Full fine-tuning takes about 30 bytes of memory per parameter."""

LSTM_SHAPE_SETTINGS = (
    "embedding_size",
    "encoder_size",
    "encoder_layers",
    "decoder_size",
    "attention",
    "attention_size",
    "tied_embeddings",
)
LSTM_SETTINGS = {
    *LSTM_SHAPE_SETTINGS,
    "feed_context",
    "coverage",
    "coverage_weight",
    "trail",
    "hints",
}
"""Settings that a Transformer backbone ignores."""
WORD_TOKENIZER_SETTINGS = {"invent_names", "negatives", "word_dropout", "shortlist"}
"""Settings that a subword tokenizer ignores."""


def adapt_to_pretrained(settings: Settings, is_tied: bool, parameter_count: int) -> Settings:
    """Return the preset `settings` for a pretrained backbone, with lengths in subword tokens."""
    is_headline = settings.summary_words <= Settings().summary_words
    tune = "adapters" if parameter_count > _MAX_FULLY_TUNED_PARAMETERS else "everything"
    return replace(
        settings.apply_overrides({"pretrained.tune": tune}),
        source_words=128 if is_headline else 512,
        summary_words=48 if is_headline else 160,
        invent_names=True,
        tied_embeddings=is_tied,
        coverage=False,
        optimizer="adamw",
        learning_rate=0.003,
        weight_decay=0.0,
        clip_norm=1.0,
        batch_size=16 if is_headline else 8,
        negatives=0,
        dropout=0.05,
        warmup_steps=20,
        averaging=0.1,
        shortlist=0,
        no_repeat=3,
        guard="off",
    )


def adapt_to_student(settings: Settings, pair_count: int) -> Settings:
    """Return the student's settings for `pair_count` pairs of the preset `settings`' task."""
    student = STUDENT.apply_overrides({"pretrained.frozen_layers": _STUDENT_FROZEN_LAYERS})
    if settings.summary_words <= Settings().summary_words:
        return replace(student, source_words=128)
    if pair_count < _FEW_PAIRS:  # the summaries still improve after the validation loss is lowest
        student = replace(student, learning_rate=0.001, dropout=0.2, loss_tolerance=0.03)
    return replace(student, style="summary", summary_words=160, batch_size=8, no_repeat=3)


def get_preset(name: str) -> Settings:
    """Return the preset `name`, or raise `GistmillError`."""
    if name.lower() not in PRESETS:
        raise GistmillError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]


def choose_preset_name(median_summary_words: float) -> str:
    """Return the preset that suits summaries of `median_summary_words`."""
    return "headline" if median_summary_words <= MAX_HEADLINE_WORDS else "article"
