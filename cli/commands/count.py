"""`lmtools count`."""

from lmtools.cli import options, training_options


def command(
    texts: options.Texts = None,
    order: training_options.Order = 3,
    counting: training_options.Counting = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Count the n-grams of text, for train --counts. Each line is the words, a tab and the count.

    That is the toolkits' format, and escapes nothing. For a spreadsheet, name the output .xlsx, .csv or .tsv.

    Example: lmtools count corpus.txt --order 4 -o corpus.counts.gz
    """
    files = options.inputs(texts)
    options.file_output(output)

    from lmtools.training.count_writer import count

    count(files, output, order=order, lang=lang, encoding=encoding, **counting)
