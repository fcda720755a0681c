"""The direction of imports, as `docs/development.md` describes it."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import gistmill

ROOT = Path(gistmill.__file__).parent
LAYERS = """cli server reports evaluation distillation training inference export engines network
decoding faithfulness preprocessing runtime storage knowledge metrics corpus document text
config""".split()  # noqa: SIM905
PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
    for path in ROOT.rglob("*.py")
}


def find_imports(path):
    """Yield every dotted name that `path` imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {module: set(find_imports(path)) for module, path in PATHS.items()}


def test_every_package_has_a_layer():
    assert set(LAYERS) == {path.parent.name for path in ROOT.glob("*/__init__.py")}


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_imports_no_higher_layer(layer):
    higher = tuple(f"gistmill.{name}." for name in LAYERS[: LAYERS.index(layer)])
    modules = [module for module in IMPORTS if module.startswith(f"gistmill.{layer}.")]
    assert [(m, name) for m in modules for name in IMPORTS[m] if name.startswith(higher)] == []


def test_imports_have_no_cycle():
    graph = {module: names & PATHS.keys() for module, names in IMPORTS.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(PATHS)


def test_pytorch_is_confined_to_its_packages():
    engines = "engines.pytorch", "engines.cuda", "engines.on_device"
    allowed = tuple(f"gistmill.{name}" for name in ("training", "export", "network", *engines))
    assert [
        m for m, names in IMPORTS.items() if "torch" in names and not m.startswith(allowed)
    ] == []


def test_summarizing_imports_no_pytorch():
    call = "gistmill.load().summarize('It rained. ' * 50, draws=2).words"
    script = f"import sys, gistmill; {call}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    assert "torch" not in modules
