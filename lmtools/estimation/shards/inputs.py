"""Reads the input as blocks, and groups them into what one task takes."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from lmtools.estimation.budget import shard_rows
from lmtools.estimation.corpus import EncodedBlock, Encoder
from lmtools.estimation.shards.batches import Batch, Block
from lmtools.estimation.shards.count_files import read_counts
from lmtools.estimation.weighting import Source
from lmtools.files.count_tables import count_blocks
from lmtools.files.reading import count_lines
from lmtools.runtime.parallel import grouped
from lmtools.segmenting.tokenised import Lang, token_blocks
from lmtools.text.markers import standard_markers
from lmtools.text.sources import Text, sentence_blocks, text_blocks, text_name, text_parts

Reader = Callable[[], Batch]

BYTES_PER_ROW = 5
"""Ordinary text has a token, and so a row to count, in about this many bytes."""


@dataclass(frozen=True)
class InputFormat:
    """How to read the input."""

    order: int
    lang: Lang = "none"
    encoding: str = "utf-8"
    counts: bool = False

    def blocks(self, sources: Iterable[Source]) -> Iterator[Block]:
        for text, weight in sources:
            if not self.counts:
                yield from (Block(data, weight) for data in token_blocks(text, self.lang, self.encoding))
                continue
            for part in text_parts(text):
                line = 1
                for data in self.lines(part):
                    yield Block(standard_markers(data), weight, text_name(part), line)
                    line += count_lines(data)

    def lines(self, text: Text) -> Iterator[bytes]:
        """The lines of sentences or of counts, before any segmenting."""
        if not self.counts:
            return sentence_blocks(text, self.encoding)
        if isinstance(text, str | os.PathLike):
            return count_blocks(text, self.encoding)
        return text_blocks(text, self.encoding)

    def batch(self, blocks: Iterable[Block]) -> Batch:
        return read_counts(self.order, blocks) if self.counts else Batch.of_text(blocks)


def stream_readers(blocks: Iterable[Block], form: InputFormat, most_rows: int) -> Iterator[Reader]:
    """Readers of about a shard's rows each. Shards grow with the input, and so does what a reader takes."""
    groups = grouped(blocks, lambda block: len(block.data) / BYTES_PER_ROW, partial(shard_rows, most_rows))
    return (partial(form.batch, group) for group in groups)


def encoded_readers(encoder: Encoder, pieces: list[EncodedBlock], most_rows: int) -> Iterator[Reader]:
    """Readers of what was encoded before the text proved too large. They use up `encoder` and `pieces`."""
    pieces.sort(key=lambda piece: piece[0])
    for thread, own in groupby((pieces.pop() for _ in range(len(pieces))), lambda piece: piece[0]):
        for group in grouped((ids for _, ids in own), len, partial(shard_rows, most_rows)):
            yield partial(Batch.of_ids, encoder.tables[thread], group)
    encoder.tables.clear()
