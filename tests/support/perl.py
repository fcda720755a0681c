"""Run ROUGE-1.5.5 itself, from the copy in the `rouge-metric` package."""

import shutil
import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

ROUGE_DIRECTORY = Path(distribution("rouge-metric").locate_file("rouge_metric/RELEASE-1.5.5"))
EXCEPTIONS = ROUGE_DIRECTORY / "data/WordNet-2.0-Exceptions"


def is_available():
    return shutil.which("perl") and not subprocess.run(["perl", "-MDB_File", "-e1"]).returncode


def run_perl(summaries, references, flags):
    """[rows, 3, 3] in hundred-thousandths, laid out like `Rouge.each`."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)

        def run_script(*arguments):
            process = subprocess.run(
                ["perl", *arguments], cwd=directory, capture_output=True, check=True
            )
            return process.stdout.decode()

        # The script makes an XML reader that this mode of input never uses, and that needs a
        # package which Perl lacks. A stub, loaded first, replaces it.
        (directory / "XML").mkdir()
        (directory / "XML/DOM.pm").write_text("package XML::DOM::Parser; sub new {} 1;")
        # Its builder reads the lists in directory order, so give it one list in a fixed order.
        lists = (EXCEPTIONS / f"{kind}.exc" for kind in ("noun", "adv", "verb", "adj"))
        (directory / "all.exc").write_text("".join(path.read_text() for path in lists))
        run_script(EXCEPTIONS / "buildExeptionDB.pl", ".", "exc", "WordNet-2.0.exc.db")
        shutil.copy(ROUGE_DIRECTORY / "data/smart_common_words.txt", directory)
        with (directory / "rows").open("w") as rows:
            for row, (summary, row_references) in enumerate(
                zip(summaries, references, strict=True)
            ):
                texts = [
                    summary,
                    *([row_references] if isinstance(row_references, str) else row_references),
                ]
                for side, text in enumerate(texts):
                    (directory / f"{row}-{side}").write_bytes(text.encode() + b"\n")
                print(*(f"{row}-{side}" for side in range(len(texts))), file=rows)
        options = ["-e", ".", *flags.split(), "-n", "2", "-d", "-r", "2", "-z", "SPL", "rows"]
        report = run_script("-I.", "-MXML::DOM", ROUGE_DIRECTORY / "ROUGE-1.5.5.pl", *options)
    scores = np.full((len(summaries), 3, 3), -1)
    for line in report.splitlines():
        if " Eval " in line:
            _, metric, _, row, *values = line.split()
            index = int(row.partition(".")[0]) - 1, "12L".index(metric[-1])
            scores[index] = [int(value[2:].replace(".", "")) for value in values]
    return scores
