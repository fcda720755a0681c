"""Plot quality against speed from rows as `inference_speed.py` prints them. Needs matplotlib."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot
from matplotlib.ticker import NullFormatter, StrMethodFormatter

LABELS = {
    "gistmill": "{task}",
    "gistmill-fast": "{task}-fast",
    "gistmill-bart": "bart-large-cnn",
    "ctranslate2-bart": "the same,\nCTranslate2",
    "ctranslate2": "t5-small,\nCTranslate2",
    "transformers": "t5-small,\ntransformers",
}
"""OpenNMT-py's model is trained only enough to be timed, so its ROUGE is not plotted."""
TITLES = {"article": "Articles (CNN/DailyMail)", "headline": "Headlines (Gigaword)"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    args = parser.parse_args()
    rows = list(map(json.loads, args.results.read_text().splitlines()))
    figure, axes = pyplot.subplots(1, 2, figsize=(8.5, 3), layout="constrained")
    for axis, (task, title) in zip(axes, TITLES.items(), strict=True):
        for row in (row for row in rows if row["task"] == task and row["system"] in LABELS):
            point = row["documents_per_second"], row["rouge"][0]
            color = "#1f66b8" if row["system"].startswith("gistmill") else "#777"
            axis.plot(*point, "o", ms=9, color=color)
            axis.annotate(
                LABELS[row["system"]].format(task=task),
                point,
                (0, -28) if row["system"] == "ctranslate2-bart" else (0, 9),
                textcoords="offset points",
                ha="center",
            )
        axis.set(
            title=title, xscale="log", xlabel="Documents per second, on two cores", ylabel="ROUGE-1"
        )
        axis.xaxis.set(
            major_formatter=StrMethodFormatter("{x:,g}"), minor_formatter=NullFormatter()
        )
        axis.margins(0.25, 0.5)
        axis.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.image, dpi=130)


if __name__ == "__main__":
    main()
