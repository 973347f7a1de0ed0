"""Opens a KenLM file of any kind."""

import os

from lmtools.formats.kenlm.header import Header
from lmtools.formats.kenlm.probing_file import open_probing
from lmtools.formats.kenlm.scorer import KenlmScorer
from lmtools.formats.kenlm.trie_file import open_trie
from lmtools.formats.mapping import mapped_bytes
from lmtools.formats.stored import MappedFile, ModelInput, OpenedModel


def read(source: ModelInput) -> OpenedModel:
    header, data = Header.read(source.head, source.name), mapped_bytes(source)
    file = (open_trie if header.is_trie else open_probing)(source, header, data)
    # Another process would open the file as UTF-8, so a model in another encoding is sent there as its n-grams.
    path = source.path() if source.encoding == "utf-8" else None
    mapped = MappedFile(path, os.stat(path).st_mtime_ns) if path else None
    return OpenedModel(KenlmScorer(file), mapped=mapped)
