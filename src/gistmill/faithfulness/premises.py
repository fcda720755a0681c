"""Turn a sentence's evidence into the premise that the entailment model reads."""

import re
from itertools import groupby

from gistmill.faithfulness.evidence import Evidence

_THIRD_PERSON_SUFFIXES = {
    **dict.fromkeys(["i", "me"], ""),
    **dict.fromkeys(["i'm", "i am"], " is"),
    **dict.fromkeys(["i've", "i have"], " has"),
    "my": "'s",
    "i'll": " will",
    "i'd": " would",
}
_FIRST_PERSON = re.compile(r"\b(?:[Ii](?:['’](?:m|ve|ll|d)| am| have)?|me|[Mm]y)\b(?!\.\w)")


def _replace_first_person(text: str, speaker: str) -> str:
    return _FIRST_PERSON.sub(
        lambda match: speaker + _THIRD_PERSON_SUFFIXES[match[0].lower().replace("’", "'")], text
    )


def build_premise(evidence: list[Evidence]) -> str:
    """Join `evidence` into one text. In a turn, the speaker's name replaces "I", "me" and "my"."""
    parts = []
    for speaker, sentences in groupby(evidence, lambda sentence: sentence.speaker):
        text = " ".join(sentence.text for sentence in sentences)
        parts.append(f"{speaker}: {_replace_first_person(text, speaker)}" if speaker else text)
    return " ".join(parts)
