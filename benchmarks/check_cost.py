"""Measure what the default faithfulness checks cost in ROUGE-1 and in time, on one thread."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.document.parsing import parse_text
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.inference.scoring import PassageScorer
from scores import read_rows, sample_rows

CORPORA = [("headline", "reuters"), ("headline", "wikinews"), ("article", "cnndm")]


class UnverifiedScorer(PassageScorer):
    def score_support(self, sentence, words) -> float:
        return 1.0


def remove_checks(pipeline: SummarizationPipeline) -> SummarizationPipeline:
    settings = pipeline.config.settings.apply_overrides({"guard": "off"})
    config = replace(pipeline.config, settings=settings)
    return replace(pipeline, config=config, scorer=UnverifiedScorer(config, pipeline.engine))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--rows", type=int, default=200)
    args = parser.parse_args()
    print("| Model | Corpus | ROUGE-1 | Without checks | Throughput lost |\n|---|---|--:|--:|--:|")
    for name, corpus in CORPORA:
        rows = sample_rows(read_rows(args.data, f"{corpus}/valid"), args.rows)
        pipeline, scores, seconds = gistmill.load(name, threads=1).pipeline, [], []
        for system in (pipeline, remove_checks(pipeline)):
            system.summarize([parse_text(rows[0]["document"])], GenerationOptions())
            start_time = time.process_time()
            documents = [parse_text(row["document"]) for row in rows]
            texts = [summary.text for summary in system.summarize(documents, GenerationOptions())]
            seconds.append(time.process_time() - start_time)
            scores.append(gistmill.rouge(texts, [row["summary"][0] for row in rows]).rouge1.f1)
        cost = 1 - seconds[1] / seconds[0]
        print(f"| `{name}` | {corpus} | {scores[0]:.2f} | {scores[1]:.2f} | {cost:.0%} |")


if __name__ == "__main__":
    main()
