"""Build the bundled concept table from WordNet 3.0, as Debian's `wordnet-base` installs it.

A word's concepts are the hypernyms of its senses, weighted by how often each sense and each
hypernym's name was tagged. An inflected word gets concepts inflected alike, in the form that
WordNet's own glosses use most.
"""

import argparse
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from gistmill.knowledge.concept_file import extract_head_word
from gistmill.knowledge.concepts import WORDNET, WORDNET_TABLE, ConceptTable
from gistmill.text.stemmer import load_stop_words
from gistmill.text.words import tokenize_words

CANDIDATE_COUNT = 5
GRANDPARENT_WEIGHT = 0.3
POS_CODES = {"noun": "1", "verb": "2"}
INFLECTIONS = {"noun": ["", "s"], "verb": ["", "s", "ed", "ing"]}
NOTICE = "wordnet.safetensors.xz is derived from WordNet 3.0, under this licence:\n\n"


class Lexicon:
    """The WordNet entries of one part of speech, `pos`."""

    def __init__(self, directory: Path, pos: str) -> None:
        def read_rows(name: str) -> Iterator[list[str]]:
            lines = (directory / name).read_text().splitlines()
            return (line.split() for line in lines if not line.startswith(" "))

        self.pos = pos
        self.senses = {row[0]: row[-int(row[2]) :] for row in read_rows(f"index.{pos}")}
        self.names, self.parents = {}, {}
        for row in read_rows(f"data.{pos}"):
            self.names[row[0]] = row[4 : 4 + 2 * int(row[3], 16) : 2]
            pointers = range(4, row.index("|"))
            self.parents[row[0]] = [
                row[index + 1] for index in pointers if row[index] in ("@", "@i")
            ]
        self.tag_counts = Counter()
        for key, sense, count in read_rows("cntlist.rev"):
            lemma, _, rest = key.partition("%")
            if rest[0] == POS_CODES[pos]:
                self.tag_counts[lemma, int(sense) - 1] = int(count)
        self.irregular = defaultdict(list)
        for form, *lemmas in read_rows(f"{pos}.exc"):
            for lemma in lemmas:
                self.irregular[lemma].append(form)

    def get_head_word(self, synset: str) -> str:
        """Return the head word of the lemma that is most often tagged with `synset`."""

        def get_tag_count(name: str) -> int:
            return self.tag_counts[name.lower(), self.senses[name.lower()].index(synset)]

        return extract_head_word(
            max(self.names[synset], key=get_tag_count).lower().replace("_", " ")
        )

    def compute_concepts(self, lemma: str, common_only: bool) -> Counter[str]:
        weights = Counter()
        for rank, synset in enumerate(self.senses[lemma]):
            if common_only and lemma not in self.names[synset]:
                continue  # a proper name has no plural
            weight = self.tag_counts[lemma, rank] + 1 / (1 + rank)
            for parent in self.parents[synset]:
                weights[self.get_head_word(parent)] += weight
                for grandparent in self.parents[parent]:
                    weights[self.get_head_word(grandparent)] += GRANDPARENT_WEIGHT * weight
        return weights

    def inflect(self, lemma: str, suffix: str) -> list[str]:
        if not suffix:
            return [lemma]

        def classify_suffix(form: str) -> str:
            if self.pos == "noun" or (form.endswith("s") and form != "was"):
                return "s"
            return "ing" if form.endswith("ing") else "ed"

        irregular = [form for form in self.irregular[lemma] if classify_suffix(form) == suffix]
        stem = re.sub(r"(?<=[^aeiou])y$", "y" if suffix == "ing" else "ie", lemma)
        if suffix == "s" and self.pos == "noun" and lemma.endswith("man"):
            return [lemma[:-2] + "en", lemma + "s"]
        if suffix == "s":
            return [*irregular, stem + "e" * bool(re.search(r"([sxz]|[cs]h)$", stem)) + "s"]
        keeps_e = suffix == "ing" and stem.endswith("ee")
        return irregular or [(stem if keeps_e else stem.removesuffix("e")) + suffix]


def is_word(text: str) -> bool:
    return text.replace("-", "").isalpha() and tokenize_words(text).words == [text]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains data.noun, index.noun and the rest")
    directory = parser.parse_args().directory
    texts = [path.read_text() for path in sorted(directory.glob("data.*"))]
    gloss_counts = Counter(re.findall(r"[a-z-]+", " ".join(re.findall(r"\| .*", "".join(texts)))))
    counts = defaultdict(Counter)
    for pos, suffixes in INFLECTIONS.items():
        lexicon = Lexicon(directory, pos)
        for lemma in filter(is_word, lexicon.senses):
            for suffix in suffixes:
                for concept, weight in lexicon.compute_concepts(
                    lemma, common_only=bool(suffix)
                ).items():
                    form = max(lexicon.inflect(concept, suffix), key=gloss_counts.__getitem__)
                    if suffix and not gloss_counts[form]:
                        form = concept if pos == "noun" else ""  # as with "equipment"
                    for word in filter(is_word, lexicon.inflect(lemma, suffix)):
                        if is_word(form) and form != word and concept != lemma:
                            counts[word][form] += weight
    for word in load_stop_words():
        counts.pop(word, None)  # "in" is no unit, and "a" no vitamin
    table = ConceptTable.from_counts(counts, WORDNET, CANDIDATE_COUNT)
    WORDNET_TABLE.write_bytes(lzma.compress(table.to_bytes(), preset=9))
    licence = re.findall(r"^  \d+ ?(.*?) *$", texts[0], re.MULTILINE)
    WORDNET_TABLE.with_name("NOTICE").write_text(NOTICE + "\n".join(licence) + "\n")
    print(f"{len(counts):,} words, {WORDNET_TABLE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
