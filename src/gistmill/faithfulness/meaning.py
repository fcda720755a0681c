"""Decide by rules whether a summary sentence keeps the meaning of its source sentence.

Paraphrase, reordering and headline style pass. A rule applies only where the summary uses the
words in the scope of a qualifier, so a clause may be omitted together with its qualifier.
"""

from gistmill.faithfulness import conditions, framing, hedges, negation, phrases
from gistmill.faithfulness.checker import Words
from gistmill.faithfulness.comparison import Comparison
from gistmill.faithfulness.quantities import keeps_quantities

ADDITION_RULES = (negation.adds_no_negation, keeps_quantities)
"""The rules on what a summary states, which any sentence of a document can support."""
OMISSION_RULES = (
    negation.keeps_negations,
    hedges.keeps_hedges,
    conditions.keeps_conditions,
    framing.keeps_embedding,
    framing.keeps_attribution,
    phrases.keeps_restrictors,
    phrases.keeps_modifiers,
    phrases.keeps_unspaced_names,
    phrases.keeps_objects,
    phrases.has_complete_ending,
)
"""The rules on what a summary omits from the one sentence that it restates."""


def preserves_meaning(words: Words, sentence: Words) -> bool:
    """Return whether the summary sentence `words` passes every rule against its source `sentence`.

    Both are lower-cased words. The rules find a lost or changed qualifier or number, and an
    incomplete phrase. They do not establish entailment: an invented word passes.
    """
    if not words or not sentence or list(words) == list(sentence):
        return True
    comparison = Comparison(words, sentence)
    return all(rule(comparison) for rule in (*ADDITION_RULES, *OMISSION_RULES))
