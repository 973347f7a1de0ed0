"""The package as a whole: its docs, its exports and its layers."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import lmtools

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["text", "model", "estimate", "adapt", "web", "speech", "cmu", "corpora", "cli"]
SOURCES = {
    file: ".".join(["lmtools", *file.relative_to(ROOT).parts[folder == "lmtools" : -1]])
    for folder in ("lmtools", "cli", "corpora")
    for file in (ROOT / folder).rglob("*.py")
    if file.resolve() == file
}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", lmtools.__all__)
def test_each_export_is_documented(name):
    assert getattr(lmtools, name).__doc__


def test_the_wheel_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert set(settings["tool"]["setuptools"]["packages"]) == set(SOURCES.values())


def test_imports_run_one_way():
    def layer(module):
        name = [*module.split("."), ""][1]
        return LAYERS.index(name) if name in LAYERS else -1

    upward = [
        (str(file.relative_to(ROOT)), node.module)
        for file, package in SOURCES.items()
        if file.name not in ("__init__.py", "__main__.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith("lmtools.")
        and layer(node.module) > layer(package)
    ]
    assert upward == []
