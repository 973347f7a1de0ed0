"""Prepares a JSGF or Julian grammar for pocketsphinx."""

import os
import re
from pathlib import Path

from lmtools.errors import FormatError
from lmtools.files.reading import File, read_bytes
from lmtools.files.writing import write_lines
from lmtools.grammar.jsgf import grammar_to_jsgf
from lmtools.grammar.julian import read_grammar
from lmtools.speech.sphinx.decoders import Decoder
from lmtools.text.typed_text import typed_lines

_TOP = "lmtools-top"
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|\{(?:\\.|[^{}\\])*\}|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_HEADER_ENCODING = re.compile(rb"\s*#JSGF\s+[^\s;]+\s+([\w.:-]+)")
_JAVA_ENCODINGS = {"JIS": "iso-2022-jp", "MS932": "cp932"}
_IMPORT = re.compile(r"\bimport\s*<([^<>\s/\\:.]+(?:\.[^<>\s/\\:.]+)*)\.[^<>.]+>")
_NAME = re.compile(r"\bgrammar\s+([^\s;]+)\s*;")
_PUBLIC_RULE = re.compile(r"\bpublic\s*(<[^<>]+>)\s*=")


def _read_jsgf(file: File, encoding: str) -> str:
    """The text with plain spaces. The encoding that its header names comes before `encoding`."""
    if os.path.isfile(file) and (named := _HEADER_ENCODING.match(next(read_bytes(file), b""))):
        encoding = _JAVA_ENCODINGS.get(named[1].decode().upper(), named[1].decode())
    return "\n".join(" ".join(line.split()) for line in typed_lines(file, encoding)).lstrip()


def _copy_imports(text: str, source: Path, copies: Path, encoding: str) -> None:
    """Write a clean copy of each grammar that is imported, directly or not. `a.b` is the file a/b.gram."""
    waiting = [text]
    while waiting:
        for name in _IMPORT.findall(_NOT_CODE.sub(" ", waiting.pop())):
            file = name.replace(".", "/") + ".gram"
            if not (copies / file).exists():
                waiting.append(_read_jsgf(source / file, encoding))
                (copies / file).parent.mkdir(parents=True, exist_ok=True)
                write_lines(copies / file, waiting[-1:])


def write_jsgf(grammar: File, copy: str, encoding: str) -> tuple[dict[str, str], dict[str, str]]:
    """Write the grammar as clean JSGF. Return the settings that load it, and the word of each token in it.

    pocketsphinx searches only one rule, so the top rule is a new one that joins the public rules.
    """
    if ".grammar" in Path(grammar).suffixes:
        text = grammar_to_jsgf(read_grammar(grammar, encoding=encoding))
    else:
        text = _read_jsgf(grammar, encoding)
    code = _NOT_CODE.sub(" ", text)
    name, public = _NAME.search(code), _PUBLIC_RULE.findall(code)
    if not (text.startswith("#JSGF") and name and public):
        raise FormatError(
            f"{grammar}: expected a Julian NAME.grammar, or JSGF with a header and a public rule, as in "
            "'#JSGF V1.0; grammar answers; public <answer> = yes | no;'"
        )
    write_lines(copy, [text, f"public <{_TOP}> = {' | '.join(public)};"])
    rule, imports = f"{name[1]}.{_TOP}", str(Path(copy).parent)
    _copy_imports(text, Path(grammar).parent, Path(imports), encoding)
    with Decoder() as decoder:
        tokens = decoder.call(grammar, "compile_jsgf", copy, rule, imports, strict=True)
    if phrases := [token for token in tokens if len(token.split()) > 1]:
        raise FormatError(f"{grammar}: pocketsphinx takes {phrases[0]} for one word; remove the quotes")
    settings = {"jsgf": copy, "toprule": rule, "imports": imports}
    return settings, {token: _unquoted(token) for token in tokens}


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] == token[-1] == '"' else token
