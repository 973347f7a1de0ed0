"""Single-dash flags. A command's usage line is its grammar.

In a usage line, `-flag KIND` takes a value, `-flag` alone is a switch, `name` is a file, `name...` is many, and
brackets mark what may be left out. Each goes to the library function as the keyword of the same name.
A flag of the kind `OUT`, and a second `name`, is a file to write.
"""

import importlib
import inspect
import math
import re
import textwrap
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lmtools.cli import console, options
from lmtools.cli.flag_groups import EXAMPLE
from lmtools.errors import UsageError
from lmtools.files.jobs import job_files
from lmtools.files.reading import start_of_output
from lmtools.runtime.parallel import using_jobs

COMMON = "[--dialect NAME] [--jobs N] [--quiet] [-verbosity N] [-v N] [-version] [-help] [--help]"

_ITEM = re.compile(r"(\[?)([-+\w]+(?:\.\.\.)?)(?: ([A-Z]+(?:\.\.\.)?))?\]?")


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _count(text: str) -> int:
    if not 0 <= (count := int(text)) < 1 << 31:
        raise ValueError(text)
    return count


_KINDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "N": (_count, "a whole number from 0 to 2,147,483,647"),
    "N...": (_count, "whole numbers from 0 to 2,147,483,647, separated by spaces"),
    "X": (_number, "a number"),
}


class _Item(NamedTuple):
    optional: str
    name: str
    kind: str

    @property
    def is_flag(self) -> bool:
        return self.name[0] in "-+"


def _items(usage: str) -> list[_Item]:
    return [_Item(*groups) for groups in _ITEM.findall(usage)]


@dataclass(frozen=True)
class Command:
    function: str
    """`module.function` under `lmtools`."""
    summary: str
    usage: str
    example: str
    idle: str = ""
    """Flags that cannot change the result here, such as the sizes of buffers."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """Flags whose keyword is not their name. Switches that share one exclude each other, and give their name."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """Flags of the original that are not supported, and what to do instead."""
    replaces: tuple[str, ...] = ()
    """The flags of the inputs that an output may replace."""
    output_start: bytes = b""
    """A pattern for what an earlier run wrote. In CMU's dialect, a second file is only replaced if it starts so."""

    def keyword(self, name: str) -> str:
        return self.keywords.get(name, name.strip("-."))

    def help(self, name: str) -> str:
        def wrapped(title: str, usage: str) -> str:
            items = " ".join(match[0].replace(" ", "\0") for match in _ITEM.finditer(usage))
            text = textwrap.fill(f"{title} {items}", 100, subsequent_indent=" " * 4, break_on_hyphens=False)
            return text.replace("\0", " ")

        lines = [wrapped(f"Usage: {name}", self.usage), "", self.summary, ""]
        lines += [wrapped("Accepted, with no effect on the result:", self.idle)] if self.idle else []
        return "\n".join([*lines, f"Example: {name} {self.example}"])


def _value(flag: _Item, words: deque[str]) -> Any:
    parse, form = _KINDS.get(flag.kind, (str, "a value"))
    try:
        if flag.kind.endswith("..."):
            values = [parse(words.popleft())]
            while words and words[0].isdigit():
                values.append(parse(words.popleft()))
            return values
        return parse(words.popleft())
    except (IndexError, ValueError):
        raise UsageError(f"{flag.name} takes {form}") from None


def _take_flags(command: Command, items: list[_Item], words: deque[str]) -> tuple[dict[str, Any], deque[str]]:
    """The keywords that flags give, and the words that are left."""
    idle = _items(command.idle)
    flags = {item.name: item for item in [*idle, *items] if item.is_flag}
    given, files = dict[str, Any](), deque[str]()
    while words:
        word = words.popleft()
        if word.startswith("--") and "=" in word:
            word, value = word.split("=", 1)
            words.appendleft(value)
        if word in command.refused:
            raise UsageError(f"{word} is not supported; {command.refused[word]}")
        if word not in flags:
            if re.match(r"--?[a-z]", word):
                raise UsageError(f"there is no flag {word}; -help lists them")
            files.append(word)
            continue
        flag, keyword = flags[word], command.keyword(word)
        is_choice = list(command.keywords.values()).count(keyword) > 1
        setting = _value(flag, words) if flag.kind else word[1:] if is_choice else True
        if word[0] == "+":
            given.setdefault(keyword, []).append((setting, word == "+-"))
        elif flag not in idle and given.setdefault(keyword, setting) != setting:
            rivals = [name for name in flags if command.keyword(name) == keyword]
            raise UsageError(f"give {' or '.join(rivals)} only once")
    return given, files


def parse(command: Command, arguments: Iterable[str], common: str = "") -> dict[str, Any]:
    """The keywords of a call."""
    items = _items(f"{command.usage} {common}")
    given, files = _take_flags(command, items, deque(arguments))
    for item in items:
        keyword = command.keyword(item.name)
        if not item.is_flag and files and keyword not in given:
            takes_all = item.name.endswith("...")
            given[keyword] = [files.popleft() for _ in list(files)] if takes_all else files.popleft()
        if not (item.optional or keyword in given or given.keys() & {"help", "version"}):
            raise UsageError(f"{item.name.strip('.')} is missing, as in: {command.example}")
    if files:
        raise UsageError(f"{files[0]!r} was not expected; -help shows the usage")
    return given


def call(command: Command, function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """Call a command's function as a job, so that no output replaces an input."""
    items = _items(command.usage)
    positional = [item for item in items if not item.is_flag]
    inputs = [item for item in items if item.kind in ("FILE", "MODEL")] + positional[:1]
    outputs = [item for item in items if item.kind == "OUT"] + positional[1:]
    replaced = [item for item in items if item.name in command.replaces]
    keywords = ({command.keyword(item.name) for item in group} for group in (inputs, outputs, replaced))
    with job_files(*(map(given.get, group) for group in keywords)):
        function(**given)


def _keep_second_file(file: str, name: str, output_start: bytes) -> None:
    """In palmkit a second file is the output, but those who know CMU's toolkit take it for one more input."""
    if (head := start_of_output(file)[:4096]) and not re.match(output_start, head):
        raise UsageError(
            f"{name} writes its second file, and {file} would be lost; "
            f"to replace it, use `> {file}` or --dialect palmkit, and to read both, pipe them in with cat"
        )


def run(name: str, command: Command, arguments: list[str], dialect: str) -> None:
    """Call a command's function."""
    given = parse(command, arguments, COMMON)
    if given.get("help"):
        return print(command.help(name), f"Also: {COMMON}", sep="\n")
    if given.get("version"):
        from importlib.metadata import version

        return print(f"{name} of lmtools {version('lmtools')}")
    if (dialect := given.pop("dialect", dialect)) not in ("cmu", "palmkit"):
        raise UsageError(f"--dialect takes cmu or palmkit, not {dialect!r}")
    console.be_quiet(given.pop("quiet", False) | (min(given.pop("verbosity", 2), given.pop("v", 2)) < 2))
    files = [command.keyword(item.name) for item in _items(command.usage) if not item.is_flag]
    if files and files[0] not in given:
        EXAMPLE.set(f"{name} {command.example}")
        options.inputs(None)
    if dialect == "cmu" and command.output_start and files[1] in given and f"-{files[1]}" not in arguments:
        _keep_second_file(given[files[1]], name, command.output_start)
    module, _, function_name = command.function.rpartition(".")
    function = getattr(importlib.import_module(f"lmtools.{module}"), function_name)
    if "dialect" in inspect.signature(function).parameters:
        given["dialect"] = dialect
    with using_jobs(given.pop("jobs", None)):
        call(command, function, given)
    return None
