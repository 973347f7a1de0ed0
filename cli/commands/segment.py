"""`lmtools segment`."""

from typing import Annotated

from lmtools.cli import options
from lmtools.cli.flag_groups import flag


def command(
    texts: options.Texts = None,
    keep_ids: Annotated[
        bool, flag("", "Keep each transcript on one line with its id, for wer or Kaldi.", "--keep-ids")
    ] = False,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Split raw text into sentences and words.

    Example: lmtools segment raw-ja.txt | lmtools train > model.arpa
    """
    from lmtools.segmenting.segmenting import write_segmented

    files = options.inputs(texts)
    write_segmented(files, output, lang, keep_ids=keep_ids, encoding=encoding)
