"""Run bart-large-cnn with its own generation settings in gistmill and in two baselines.

Whole commands are timed, without the one-time model conversion. Articles are truncated.
"""

import argparse
import json
from pathlib import Path

from gistmill.corpus.pairs import read_pairs
from inference_speed import BASELINE_SCRIPT
from scores import score_output
from timing import GISTMILL_COMMAND, measure_command, write_documents

MODEL = "facebook/bart-large-cnn"
SYSTEMS = ["transformers", "gistmill", "gistmill-exact", "CTranslate2"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains cnndm/test.jsonl.xz")
    parser.add_argument(
        "work", type=Path, help="a directory for the summaries and a converted model"
    )
    parser.add_argument(
        "--baseline-env", type=Path, required=True, help="a virtual environment with the baselines"
    )
    parser.add_argument("--stride", type=int, default=50, help="take every nth test row")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    pairs = list(read_pairs(args.data / "cnndm/test.jsonl.xz"))[:: args.stride]
    path, converted = args.work / "documents.jsonl", args.work / "ctranslate2"
    baseline = [args.baseline_env / "bin/python", BASELINE_SCRIPT]
    options = json.dumps({"beam_size": 0, "max_length": 0})
    summarize = [*GISTMILL_COMMAND, "summarize", path, "--model", MODEL]
    commands = {
        "transformers": [*baseline, "transformers", MODEL, path, options],
        "gistmill": [*summarize, "--truncate", "--jsonl"],
        "gistmill-exact": [*summarize, "--truncate", "--jsonl", "--exact"],
        "CTranslate2": [*baseline, "ctranslate2_bart", converted, path, options],
    }
    commands = {name: commands[name] for name in args.systems}
    if "CTranslate2" in commands and not converted.exists():
        converter = [args.baseline_env / "bin/ct2-transformers-converter", "--quantization", "int8"]
        copied = ["--copy_files", "tokenizer.json", "generation_config.json"]
        measure_command([*converter, "--model", MODEL, "--output_dir", converted, *copied])
    write_documents(path, ["A short document converts the model and fills the page cache."])
    for command in reversed(commands.values()):
        measure_command(command)
    write_documents(path, [pair.document for pair in pairs])
    texts = {}
    for name, command in commands.items():
        result = measure_command(command)
        (args.work / f"{name}.jsonl").write_text("\n".join(result.lines))
        texts[name] = [json.loads(line)["summary"].split() for line in result.lines]
        match_count = sum(map(list.__eq__, texts[name], texts[args.systems[0]], strict=True))
        rouge = score_output(result.lines, [pair.summary for pair in pairs], "cnndm")
        print(
            f"{name}: {rouge},",
            f"{len(pairs) / result.seconds:.3f} documents/s, {result.peak_megabytes:,.0f} MB,",
            f"{match_count} of {len(pairs)} equal to those of {args.systems[0]}",
            flush=True,
        )


if __name__ == "__main__":
    main()
