"""N-gram counts as records. The toolkits' own `words TAB count` lines are no table: they escape nothing."""

import re
from collections.abc import Iterator

from lmtools.errors import FormatError
from lmtools.files.layouts import OpenText, TextFile
from lmtools.files.reading import File, as_lines
from lmtools.files.records import Records

_TABLE_START = re.compile(
    rb'(?i)(?:sep=.\n)?[" ]*ngram[" ]*[\t,;][" ]*count[" ]*[\t,;\n]|\{"ngram": ?".*", ?"count"'
)


def as_records(lines: bytes) -> Records:
    """Lines of counts, as the columns `ngram` and `count`."""
    cells = as_lines(lines.replace(b"\t", b"\n"))
    counts = [int(count) if count.isdecimal() else float(count) for count in cells[1::2]]
    return Records("the counts", "table", "ngram", range(len(counts)), {"ngram": cells[::2], "count": counts})


def count_blocks(file: File, encoding: str) -> Iterator[bytes]:
    """A file of counts as the toolkits' lines, even if it is a table of `as_records`."""
    text = OpenText(TextFile(file, "ngram"), encoding)
    if not text.is_parquet and not _TABLE_START.match(text.first_block):
        yield from text.blocks
        return
    for records in text.records():
        columns = {title.lower(): values for title, values in records.columns().items()}
        if (counts := columns.get("count")) is None:
            raise FormatError(f"{text.name}: a table of counts needs the columns ngram and count")
        yield "".join(map("{}\t{}\n".format, records.texts, counts)).encode()
