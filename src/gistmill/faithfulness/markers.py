"""The English words that qualify a claim, shared by the meaning rules and the compression."""

from gistmill.text.lexicon import NEGATIONS, WEEKDAYS, parse_words


def inflect_verbs(verbs: str) -> frozenset[str]:
    """Return the space-separated `verbs` with their regular inflections, and some non-words."""
    forms: set[str] = set()
    for verb in verbs.split():
        bases = verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i"
        forms |= {verb, f"{verb}s"}
        forms |= {base + suffix for base in bases for suffix in ("es", "ed", "ing")}
    return frozenset(forms)


NEGATORS = NEGATIONS | parse_words("hardly scarcely rarely seldom unable unlikely")
DENIALS = inflect_verbs("deny refuse fail reject doubt prevent acquit")
"""Verbs that negate their complement."""
CANCELLATIONS = inflect_verbs("drop scrap abandon cancel halt block oppose decline dismiss") | {
    "failure",
    "refusal",
    "withdrew",
}
"""These negate an infinitive that follows, as in "dropped its plan to buy"."""
FALSITY_MARKERS = parse_words(
    "false falsely fake hoax untrue myth wrongly mistakenly incorrectly baseless unfounded"
)
PROHIBITIONS = inflect_verbs("ban prohibit outlaw forbid abolish") | {"forbidden", "barred", "bars"}
NEGATIVE_WORDS = (
    NEGATORS
    | DENIALS
    | FALSITY_MARKERS
    | PROHIBITIONS
    | CANCELLATIONS
    | inflect_verbs("lack miss stop avoid end defeat dispute refute debunk disprove delay")
    | parse_words("out off against little few zero unchanged denial")
)
"""Any word that can paraphrase a negation."""

HEDGES = parse_words(
    "may might could possibly possible potentially probably perhaps likely apparently apparent "
    "allegedly alleged reportedly suspected accused rumoured rumored"
)
INFINITIVE_HEDGES = inflect_verbs("appear seem believe want hope try attempt threaten") | {
    "thought"
}
"""Hedges only before "to"."""
INTENTIONS = inflect_verbs("plan expect intend aim propose")
"""Before "to", these place an event in the future."""
CONDITIONS = parse_words("if unless except provided assuming barring depending pending")

NEUTRAL_REPORTS = (
    inflect_verbs("announce report confirm show state add note reveal disclose rule learn admit")
    | inflect_verbs("say tell find acknowledge conclude discover decide agree inform emerge")
    | parse_words("said told found shown according")
)
"""Verbs whose complement may be stated without them."""
OPINION_REPORTS = inflect_verbs(
    "claim allege argue insist believe think suggest predict warn fear speculate accuse"
) | parse_words("thought allegation allegations rumour rumours rumor rumors speculation")
"""Words whose complement is someone's view, which needs its attribution."""
REPORTS = NEUTRAL_REPORTS | OPINION_REPORTS
OBLIGATIONS = parse_words("should must ought")
OPINION_MARKERS = OBLIGATIONS | parse_words("i we you my our your")

TIME_WORDS = WEEKDAYS | parse_words(
    "today yesterday tomorrow tonight last next this earlier later early late week month year "
    "morning afternoon evening night overnight"
)
AUXILIARIES = parse_words(
    "is are was were has have had do does did will would can could may might should must ca wo"
)
ARTICLES = parse_words("a an the his her its their my our your any")

QUALIFIERS = (NEGATORS | DENIALS | FALSITY_MARKERS | HEDGES | CONDITIONS | OPINION_REPORTS) | {
    "only",
    "until",
    "whether",
    "excluding",
}
"""An aside that has one of these can change the claim of its sentence."""
