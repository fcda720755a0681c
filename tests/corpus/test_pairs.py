import gistmill
from support.commands import run_cli
from support.synthetic import TINY_SETTINGS, generate_copy_pairs
from support.tables import format_csv, write_file


def test_train_command_applies_the_input_options(tmp_path):
    path = write_file(
        tmp_path, "a.csv", format_csv([("in", "out"), *generate_copy_pairs(60)]).encode("utf-16")
    )
    options = ["--document-column=in", "--summary-column=out", "--encoding=utf-16", "--steps=1"]
    options += [f"--set={key}={value}" for key, value in TINY_SETTINGS.items()]
    assert run_cli("train", path, "--out", tmp_path / "m", *options).returncode == 0
    assert gistmill.load(tmp_path / "m").summarize(generate_copy_pairs(1, seed=4)[0][0]).text
