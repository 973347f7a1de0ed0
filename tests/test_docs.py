"""The manual is true: its links lead somewhere, and its examples run and print what it shows."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from lmtools.cli import main
from tests.recipe_inputs import write_inputs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = [name for names in main.JOBS.values() for name in names]

needs_bash = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("bash"), reason="needs a Unix shell"
)


def code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def python_blocks(page):
    return code_blocks(page, "python")


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


def anchors(page):
    """The names that GitHub gives a page's headings."""
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    return {
        re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"(?m)^#+ (.*)", text)
    }


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_every_page_is_linked_to():
    linked = {
        (page.parent / name).resolve()
        for page in PAGES
        for name in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [str(page.relative_to(ROOT)) for page in PAGES[1:] if page.resolve() not in linked] == []


def test_the_python_reference_is_that_of_the_docstrings():
    writer = runpy.run_path(ROOT / "docs" / "write_python_reference.py")
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["page"](), (
        "run docs/write_python_reference.py"
    )


def run_shell(script, folder):
    """What a script prints, on both streams. Any command that fails is an error."""
    prelude = f'set -eo pipefail; PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"\n'
    prelude += f'lmtools() {{ {shlex.quote(sys.executable)} -m lmtools "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-c", prelude + script],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    return re.sub(r"(?m)^Compiling for this machine.*\n", "", done.stdout)


@needs_bash
@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_blocks(page, "console")], ids=lambda page: page.name
)
def test_the_commands_of_a_page_print_what_it_shows(page, tmp_path):
    decimal = re.compile(r"-?\d+\.\d+")
    lines = "".join(code_blocks(page, "console")).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    write_inputs(script, tmp_path)
    printed = run_shell(script, tmp_path)
    shown = "\n".join(line for line in lines if not line.startswith("$ "))
    assert decimal.sub("", printed).split() == decimal.sub("", shown).split()
    found, expected = ([*map(float, decimal.findall(text))] for text in (printed, shown))
    assert found == pytest.approx(expected, rel=0.01)


RECIPES = re.findall(
    r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/guides/recipes.md").read_text("utf-8")
)


@needs_bash
@pytest.mark.parametrize(("title", "text"), RECIPES, ids=[title for title, _ in RECIPES])
def test_a_recipe_runs(title, text, tmp_path):
    script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", text))
    if "en-us.lm.bin" in script:
        pytest.importorskip("pocketsphinx")
    write_inputs(script, tmp_path)
    printed = run_shell(script, tmp_path)
    for name in re.findall(r"-o '?([^\s']+)", script):
        assert (tmp_path / name.replace("{bucket}", "head")).stat().st_size > 0
    assert "lmtools wer" not in script or "WER 0.00%" in printed


def shell_calls(page):
    """The arguments of each `lmtools` call in a page's shell blocks."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?((?:lmtools|[a-z0-9]+ [^`\n]*\| lmtools) .*)", text, re.MULTILINE):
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
