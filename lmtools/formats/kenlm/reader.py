"""Opens a KenLM file of any kind."""

import os

from lmtools.formats.kenlm.header import Header
from lmtools.formats.kenlm.probing_file import open_probing
from lmtools.formats.kenlm.scorer import KenlmScorer
from lmtools.formats.mapping import mapped_bytes
from lmtools.formats.stored import MappedFile, ModelInput, OpenedModel


def read(source: ModelInput) -> OpenedModel:
    header, data = Header.read(source.head, source.name), mapped_bytes(source)
    if header.is_trie:
        from lmtools.formats.kenlm.trie_file import open_trie

        scorer = KenlmScorer(open_trie(source, header, data))
    else:
        scorer = KenlmScorer(open_probing(source, header, data))
    # Another process would open the file as UTF-8, so a model in another encoding is sent there as its n-grams.
    path = source.path() if source.encoding == "utf-8" else None
    mapped = MappedFile(path, os.stat(path).st_mtime_ns) if path else None
    return OpenedModel(scorer, mapped=mapped)
