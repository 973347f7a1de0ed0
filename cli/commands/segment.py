"""`lmtools segment`."""

from lmtools.cli import options


def command(
    texts: options.Texts = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Split raw text into sentences and words.

    Example: lmtools segment raw-ja.txt | lmtools train > model.arpa
    """
    from lmtools.segmenting.segmenting import write_segmented

    files = options.inputs(texts)
    write_segmented(files, output, lang, encoding=encoding)
