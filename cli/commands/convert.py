"""`lmtools convert`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options
from lmtools.cli.flag_groups import flag, flags_under
from lmtools.cli.memory_options import Memory, TempDir
from lmtools.cli.model_output import ModelFlags
from lmtools.runtime.spilling import spilling

_words = flags_under("Editing the words")


def command(
    model: options.ModelFile = Path("-"),
    order: Annotated[int | None, flag("N", "Lower the order.")] = None,
    direction: Annotated[str | None, flag("forward|backward", "Turn the model round, if need be.")] = None,
    expand: Annotated[bool, typer.Option("--expand", help="Turn a class model into a word model.")] = False,
    ngrams: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="With --expand: at most N n-grams above the unigrams. "
            "Default: 5 million, and twice the class n-grams.",
        ),
    ] = None,
    vocab: Annotated[Path | None, _words("FILE", "Keep only these words. A lexicon will do.")] = None,
    delete: Annotated[Path | None, _words("FILE", "Take these words out.")] = None,
    rename: Annotated[Path | None, _words("FILE", "A word and its new spelling on each line.")] = None,
    case: Annotated[
        str | None, _words("lower|upper", "Change the case, joining the words that become one.")
    ] = None,
    lang: Annotated[str | None, _words("CODE", "With --case: whose rules to follow, such as tr.")] = None,
    unk: Annotated[str | None, _words("WORD", "How to spell the unknown word. Default: as it is.")] = None,
    output: ModelFlags = None,
    memory: Memory = None,
    temp_dir: TempDir = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write a model in any decoder's format; edit its words, lower its order, or expand its classes.

    Example: lmtools convert model.arpa.gz -o model.lmb
    """
    [file] = options.inputs([model])
    options.model_output(output.file)
    output.check_order_of([] if order else [file])
    output = output.numbered_by(vocab, encoding)

    from lmtools.editing.converting import convert

    with spilling([file], memory, temp_dir):
        converted = convert(
            file,
            order=order,
            direction=direction,
            expand=expand,
            ngrams=ngrams,
            rename=rename,
            case=case,
            lang=lang,
            vocab=vocab,
            delete=delete,
            unk=unk,
            to=output,
            encoding=encoding,
        )
        converted.save(output, memory=memory, temp_dir=temp_dir)
