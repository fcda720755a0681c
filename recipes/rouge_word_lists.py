"""Build the scorer's word lists from the `data` directory of ROUGE-1.5.5."""

import argparse
from pathlib import Path

from gistmill.text.stemmer import DATA_DIRECTORY

# A later list overrides an earlier one: "better" is a form of "good", not of "well".
EXCEPTION_LISTS = ("noun", "adv", "verb", "adj")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    lemmas = {}
    for name in EXCEPTION_LISTS:
        for line in (data / f"WordNet-2.0-Exceptions/{name}.exc").read_text().splitlines():
            form, lemmas[form] = line.split()[:2]
    # Tokens are letters and digits, and only those of four or more are looked up.
    rows = [
        f"{form} {lemma}\n" for form, lemma in lemmas.items() if form.isalnum() and len(form) > 3
    ]
    (DATA_DIRECTORY / "irregular.txt").write_text("".join(sorted(rows)))
    stop_words = set(filter(str.isalnum, (data / "smart_common_words.txt").read_text().split()))
    (DATA_DIRECTORY / "stop_words.txt").write_text("\n".join([*sorted(stop_words), ""]))


if __name__ == "__main__":
    main()
