"""Runs a local Ray cluster in a subprocess."""

import json
import os
import subprocess
import sys

from support.synthetic import generate_copy_pairs

SCRIPT = """
import json, os, shutil, signal, sys
import psutil, ray, gistmill
model, rows, out = sys.argv[1:]
ray.init(num_cpus=3, num_gpus=0, include_dashboard=False, object_store_memory=200_000_000,
         _node_ip_address="127.0.0.1")
context = ray.data.DataContext.get_current()
context.enable_progress_bars = False
dataset = ray.data.from_items(json.load(open(rows)), override_num_blocks=40)
copy = shutil.copytree(model, out + ".model")
summarized = gistmill.summarize_dataset(dataset, copy, workers=2, max_words=5)
shutil.rmtree(copy)  # the actors must not need the model directory
output_rows, rows_before_kill = [], None
for batch in summarized.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
    output_rows += batch.to_pylist()
    if rows_before_kill is None:
        children = psutil.Process().children(recursive=True)
        worker = next(each for each in children if "_SummarizerActor" in " ".join(each.cmdline()))
        worker.kill()
        rows_before_kill = len(output_rows)
texts = ["The mayor flew to Lima.", "The weather was mild.", "Crowds were small all day."]
few = ray.data.from_items([{"text": text} for text in texts], override_num_blocks=3)
combined = gistmill.summarize_dataset(few, model, combine=True, details=True, sentences=3)
result = {"rows": output_rows, "rows_before_kill": rows_before_kill}
result |= {"combined": combined.take_all()}
json.dump(result, open(out, "w"))
"""


def test_each_row_is_output_once_after_a_worker_dies(copy_task_model, tmp_path):
    texts = [None, *(document for document, _ in generate_copy_pairs(3999))]
    rows = [{"id": index, "text": text, "summary": "reference"} for index, text in enumerate(texts)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    # Without this file, Ray asks cloud providers' metadata services where it is running.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ADDRESS": "local"}
    environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray on loopback
    arguments = (
        "-c",
        SCRIPT,
        copy_task_model.directory,
        tmp_path / "rows.json",
        tmp_path / "out.json",
    )
    subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, check=True, timeout=240
    )
    result = json.loads((tmp_path / "out.json").read_text())
    summaries = copy_task_model.summarize_many((text or "" for text in texts), max_words=5)
    expected = [row | {"generated_summary": s.text} for row, s in zip(rows, summaries, strict=True)]
    assert sorted(result["rows"], key=lambda row: row["id"]) == expected
    assert result["rows_before_kill"] < len(rows) / 2
    (combined,) = result["combined"]
    sentences = json.loads(combined["details"])["sentences"]
    assert [sentence["text"] for sentence in sentences] == combined["summary"].splitlines()
    assert [sentence["sources"][0]["document"] for sentence in sentences] == ["1", "2", "3"]
