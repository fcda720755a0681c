"""Statements made with a dependency parser: correct and broken deletions, and headline style."""

import random
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import spacy
from corpora import read_split
from records import Statement, append_records, normalize_text
from spacy.tokens import Doc, Token

from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.preprocessing.selection import select_lead
from gistmill.text.words import unescape_word

SOURCE_CORPORA = "wikinews", "congress_press", "arxiv_tldr", "cnndm"
NEUTRAL_VERBS = {"say", "announce", "confirm", "report", "tell", "show", "find", "reveal", "state"}
ADJUNCT_MARKS = {"after", "as", "because", "while", "although", "though", "before", "since"}
ADJUNCT_PREPOSITIONS = {"on", "in", "at", "during", "after", "despite", "following", "amid"}
CONDITION_MARKS = {"if", "unless", "until", "provided"}
RESTRICTING_VERBS = {"ban", "prohibit", "outlaw", "bar", "forbid", "stop", "end", "suspend", "halt"}
RESTRICTING_WORDS = {"former", "alleged", "possible", "fake", "suspected", "almost", "proposed"}
SUPPORTED = 0.95

type Deleted = set[int]


def get_subtree(token: Token) -> Deleted:
    return set(range(token.left_edge.i, token.right_edge.i + 1))


def find_child(token: Token, *relations: str) -> Token | None:
    return next((child for child in token.children if child.dep_ in relations), None)


def get_mark(token: Token) -> str:
    return mark.lower_ if (mark := find_child(token, "mark")) is not None else ""


def is_optional(token: Token) -> bool:
    """Return whether the sentence keeps its claim and its grammar without `token`'s subtree."""
    head, start = token.head, token.left_edge.i
    follows_comma = start > 0 and token.doc[start - 1].text in (",", "(")
    if token.dep_ in ("appos", "relcl", "acl"):
        return follows_comma
    if head.pos_ != "VERB" or find_child(head, "neg") is not None:
        return False
    if token.dep_ == "advcl":
        return get_mark(token) in ADJUNCT_MARKS or (token.tag_ == "VBG" and follows_comma)
    is_complete = find_child(head, "dobj", "ccomp", "auxpass") is not None
    is_adjunct = token.dep_ == "prep" and token.lower_ in ADJUNCT_PREPOSITIONS and is_complete
    return is_adjunct or token.dep_ == "npadvmod" or (token.dep_ == "cc" and token.i == 0)


def list_faults(token: Token) -> Iterator[tuple[str, Deleted]]:
    """Yield the kind of each fault that a deletion at `token` makes, and that deletion."""
    head, subtree, everything = token.head, get_subtree(token), set(range(len(token.doc)))
    if token.dep_ in ("dobj", "attr", "acomp", "pobj", "xcomp", "ccomp") and token.i > head.i:
        yield "complement", subtree
    if token.dep_ in ("nsubj", "nsubjpass") and head.dep_ == "ROOT":
        yield "subject", subtree
    if token.dep_ == "ROOT" and token.pos_ == "VERB" and find_child(token, "dobj") is not None:
        yield "verb", {token.i}
    if token.dep_ == "prep" and token.lower_ != "on" and token.n_rights:
        yield "preposition", {token.i}
    if token.pos_ == "NOUN" and find_child(token, "poss", "amod") is not None:
        yield "noun", set(range(token.i, token.right_edge.i + 1))
    if token.dep_ in ("advcl", "prep", "nsubj") and token.i < head.i and len(subtree) > 5:
        yield "fragment", everything - subtree
    if token.dep_ == "neg" or token.lower_ in RESTRICTING_WORDS | {"may", "might", "could", "no"}:
        yield "qualifier", {token.i}
    if token.dep_ == "advcl" and get_mark(token) in CONDITION_MARKS:
        yield "condition", subtree
    is_clause = token.dep_ == "ccomp" or (token.dep_ == "acl" and get_mark(token) == "that")
    if is_clause and head.i < token.i and head.lemma_.lower() not in NEUTRAL_VERBS:
        yield "embedding", everything - subtree | {c.i for c in token.children if c.dep_ == "mark"}
    verb = head.head.head if head.dep_ == "pobj" else head.head
    if token.dep_ in ("amod", "compound") and verb.lemma_ in RESTRICTING_VERBS and verb.i < token.i:
        yield "restriction", subtree


def conjugate_present(verb: Token, subject: Token) -> str:
    lemma = verb.lemma_.lower()
    if (
        subject.tag_ in ("NNS", "NNPS")
        or subject.conjuncts
        or subject.lower_ in ("they", "we", "i")
    ):
        return lemma
    if lemma.endswith("y") and lemma[-2:-1] not in "aeiou":
        return lemma[:-1] + "ies"
    suffix = "es" if lemma.endswith(("s", "sh", "ch", "x", "o")) else "s"
    return "has" if lemma == "have" else lemma + suffix


def find_headline_edits(root: Token) -> dict[int, str]:
    """Return the words to replace for headline style: no articles, and the present tense."""
    edits = {t.i: "" for t in root.doc if t.lower_ in ("a", "an", "the") and t.dep_ == "det"}
    auxiliaries = [c for c in root.children if c.dep_ in ("aux", "auxpass")]
    subject, phrase = (
        find_child(root, "nsubj", "nsubjpass"),
        " ".join(a.lower_ for a in auxiliaries),
    )
    is_plain = find_child(root, "neg", "conj", "ccomp", "advcl") is None
    if subject is None or root.pos_ != "VERB" or not is_plain:
        return edits
    if root.tag_ == "VBN" and phrase in ("was", "were", "has been", "have been"):
        edits |= dict.fromkeys((auxiliary.i for auxiliary in auxiliaries), "")
    elif (root.tag_, phrase) in (("VBD", ""), ("VBN", "has"), ("VBN", "have")):
        edits |= {a.i: "" for a in auxiliaries} | {root.i: conjugate_present(root, subject)}
    elif phrase == "will":
        edits[auxiliaries[0].i] = "to"
    return edits


def render_words(root: Token, deleted: Deleted, is_headline: bool) -> str:
    """Return the sentence without `deleted` and the punctuation beside it."""
    edits = find_headline_edits(root) if is_headline else {}
    words = [
        edits.get(token.i, token.lower_)
        for token in root.doc
        if token.i not in deleted
        and not (token.is_punct and deleted & {token.i - 1, token.i + 1} and token.text != "%")
    ]
    return normalize_text(" ".join(words)).removesuffix(" .") + " ." * (not is_headline)


def get_root(sentence: Doc) -> Token:
    return next(token for token in sentence if token.dep_ == "ROOT")


def generate_deletions(sentence: Doc, rng: random.Random) -> Iterator[Statement]:
    """Yield a correct shortening of `sentence`, and the same with one fault."""
    root, is_headline = get_root(sentence), rng.random() < 0.6
    if root.pos_ not in ("VERB", "AUX") or find_child(root, "nsubj", "nsubjpass") is None:
        return
    options = [get_subtree(token) for token in sentence if is_optional(token)]
    deleted = set().union(*(o for o in options if rng.random() < (0.9 if is_headline else 0.6)))
    faults: dict[str, list[Deleted]] = {}
    for kind, fault in (f for t in sentence if t.i not in deleted for f in list_faults(t)):
        faults.setdefault(kind, []).append(fault)
    rare_kinds = faults.keys() & {"condition", "embedding", "restriction", "qualifier"}
    kinds = sorted(rare_kinds) or rng.sample(sorted(faults), min(1, len(faults)))
    variants = [(deleted, SUPPORTED), *((deleted | rng.choice(faults[k]), 0.0) for k in kinds)]
    for indices, support in variants:
        if len((text := render_words(root, indices, is_headline)).split()) > 3:
            yield Statement(normalize_text(sentence.text), text, "parser", support=support)


def iterate_sentences(data: Path, corpus: str) -> Iterator[list[str]]:
    """Yield the first sentences of each document of `corpus`, as words in their own case."""
    for row in read_split(data, corpus):
        passage = select_lead(Content(parse_text(row.document[:700])), 150)
        for start, end in islice(pairwise([0, *passage.sentence_ends[:-1]]), 3):
            if 12 <= end - start <= 55:
                yield [unescape_word(passage.get_surface(p)) for p in range(start, end)]


def write_parsed_statements(data: Path, work: Path, parser: str, sentence_count: int) -> None:
    """Write deletions of `sentence_count` sentences, and the compression corpus as headlines."""
    pipeline, rng = spacy.load(parser, exclude=["ner"]), random.Random(0)

    def parse_sentences(sentences: Iterable[list[str]]) -> Iterator[Doc]:
        return pipeline.pipe(
            Doc(pipeline.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))
            for words in sentences
        )

    rows = [
        (normalize_text(r.document), normalize_text(r.summary))
        for r in read_split(data, "compression")
    ]
    statements = [
        Statement(premise, render_words(get_root(parsed), set(), True), "reference", "headline")
        for (premise, _), parsed in zip(
            rows, parse_sentences(text.split() for _, text in rows), strict=True
        )
    ]
    append_records(work / "unscored-compression.jsonl", statements)
    unlabelled = (Statement(premise, "", "teacher", "headline") for premise, _ in rows)
    append_records(work / "unlabelled-compression.jsonl", unlabelled)
    for corpus, share in zip(SOURCE_CORPORA, (0.4, 0.1, 0.1, 0.4), strict=True):
        sentences = islice(iterate_sentences(data, corpus), int(share * sentence_count))
        deletions = (s for doc in parse_sentences(sentences) for s in generate_deletions(doc, rng))
        append_records(work / "scored-deletions.jsonl", deletions)
