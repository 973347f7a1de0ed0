"""The package as a whole: its docs, its exports and its layers."""

import ast
import graphlib
import re
import shlex
import tomllib
from itertools import groupby
from pathlib import Path

import pytest

import lmtools
from lmtools.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = [name for names in main.JOBS.values() for name in names]
LAYERS = """
    errors runtime files text segmenting table formats model estimation classes loading scoring pruning merging
    editing checking training filtering collecting grammar speech cmu corpora cli
""".split()  # noqa: SIM905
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


def shell_calls(page):
    """The arguments of each `lmtools` call in a page's shell blocks and indented lines."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for line in re.findall(
        r"^(?: {4})?(?:\$ )?((?:lmtools|[a-z0-9]+ [^`\n]*\| lmtools) .*)", text, re.MULTILINE
    ):
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for is_call, group in groupby(words, lambda word: word not in ("|", "<", ">", ">>", "&&", ";", "&")):
            if is_call and (call := list(group))[0] == "lmtools" and call[1] in COMMANDS:
                yield call[1:]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(shell_calls(page))], ids=lambda page: page.name
)
def test_the_commands_of_a_page_are_accepted(page, cli, monkeypatch):
    ran = []
    monkeypatch.setattr(main, "keeping_inputs", lambda name, _: lambda **arguments: ran.append(name))
    for call in shell_calls(page):
        ran.clear()
        result = cli(*call)
        assert (result.status, call[0] in ran[-1]) == (0, True), (call, result.err)
