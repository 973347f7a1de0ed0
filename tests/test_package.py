"""The package as a whole: its exports and its layers."""

import ast
import graphlib
import importlib
import inspect
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import lmtools

ROOT = Path(__file__).parents[1]
LAYERS = """
    errors runtime files text segmenting table formats model estimation classes loading scoring pruning merging
    editing checking training filtering collecting grammar speech cmu corpora cli
""".split()  # noqa: SIM905
FOLDERS = {
    name: Path(importlib.import_module(name).__file__).resolve().parent
    for name in ("lmtools", "lmtools.cli", "lmtools.corpora")
}
SOURCES = {
    file: ".".join([name, *file.relative_to(folder).parts[:-1]])
    for name, folder in FOLDERS.items()
    for file in folder.rglob("*.py")
    if file.resolve() == file
}


@pytest.mark.parametrize("name", lmtools.__all__)
def test_each_export_is_documented(name):
    """The source is read, since a dataclass makes up a docstring if it has none."""
    definition = ast.parse(inspect.getsource(getattr(lmtools, name))).body[0]
    assert ast.get_docstring(definition)


def test_the_wheel_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert set(settings["tool"]["setuptools"]["packages"]) == set(SOURCES.values())


def test_a_checkout_without_symlinks_runs(tmp_path):
    """Git on Windows writes a link as a text file that names its target."""
    for folder in FOLDERS.values():
        shutil.copytree(folder, tmp_path / folder.name, ignore=lambda *_: ["cli", "corpora", "__pycache__"])
    for name in "cli", "corpora":
        (tmp_path / "lmtools" / name).write_text(f"../{name}", "utf-8")
    code = "import lmtools.cli.main as a, lmtools.corpora as b; print(ascii([a.__file__, b.__file__]))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, encoding="ascii")
    files = [Path(name).resolve() for name in ast.literal_eval(printed)]
    assert files == [tmp_path / "cli" / "main.py", tmp_path / "corpora" / "__init__.py"]


def modules_named(file):
    """What a file imports, for type checkers too, and the packages that it names in strings to load their data."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"lmtools(\.\w+)+", str(node.value)):
            yield node.value


MODULES = {
    f"{package}.{file.stem}": {name for name in modules_named(file) if name.startswith("lmtools.")}
    for file, package in SOURCES.items()
    if file.name not in ("__init__.py", "__main__.py")
}


def test_nothing_reaches_up():
    def layer(module):
        folder = module.split(".")[1]
        return LAYERS.index(folder) if folder not in lmtools.__all__ else LAYERS.index("corpora")

    upward = [
        (module, name) for module, names in MODULES.items() for name in names if layer(name) > layer(module)
    ]
    assert upward == []


def test_no_modules_import_each_other():
    order = list(graphlib.TopologicalSorter(MODULES).static_order())  # A cycle raises, and is named.
    assert order.index("lmtools.errors") < order.index("lmtools.cli.main")
