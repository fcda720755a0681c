"""Learn from cased text how each word is written within a sentence."""

from collections import Counter

import regex

from gistmill.text.words import unescape_word

_WITHIN_SENTENCE = regex.compile(r"(?<=[\w,] )\p{L}(?:[\w&-]*(?!\.\w)\b|\.(?:\p{L}\.)+)")
_MAX_CHARACTERS = 3000


class CaseCounter:
    """Counts the forms of words away from sentence starts."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add_text(self, text: str) -> None:
        """Count the forms in `text`, unless it is all lower case or in title case."""
        text = text[:_MAX_CHARACTERS]
        if text.islower():
            return
        forms = _WITHIN_SENTENCE.findall(text)
        if 3 * sum(map(str.islower, forms)) >= len(forms) + 1:
            self._counts.update(forms)

    def compute_usual_forms(self) -> dict[str, str]:
        """Map each lower-cased word to its most frequent form."""
        rarest_first = (unescape_word(form) for form, _ in reversed(self._counts.most_common()))
        return {form.lower(): form for form in rarest_first}
