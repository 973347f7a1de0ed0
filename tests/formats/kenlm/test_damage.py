"""Cut and damaged KenLM files. Run these with NUMBA_BOUNDSCHECK=1 after changing a reader."""

import random
from contextlib import suppress

import numpy as np
import pytest

import lmtools
from lmtools.formats.kenlm import recovery
from tests.reference import arpa_text
from tests.texts import zipf_sentences

TEXT = zipf_sentences(40, words=30)
KINDS = [{"to": "kenlm"}, {"to": "kenlm-trie"}, {"to": "kenlm-trie", "bits": 4}]


@pytest.fixture(params=KINDS, ids=str)
def data(request, tmp_path):
    lmtools.train(TEXT, order=4, smoothing="kneser-ney").save(tmp_path / "whole", **request.param)
    return (tmp_path / "whole").read_bytes()


def use(path, data):
    path.write_bytes(data)
    model = lmtools.load(path)
    model.score_batch(TEXT), model.next("w1 w2")
    return model.with_table(model.table)


def test_every_cut_is_refused(tmp_path, data):
    for size in [*range(1, 160), *range(160, len(data), 97), len(data) - 1]:
        with pytest.raises(lmtools.FormatError):
            use(tmp_path / f"{size}", data[:size])


def test_every_zeroed_block_is_refused_on_opening(tmp_path, data):
    for start in range(0, len(data) - 512, 128):
        (tmp_path / f"{start}").write_bytes(data[:start] + bytes(512) + data[start + 512 :])
        with pytest.raises(lmtools.FormatError):
            lmtools.load(tmp_path / f"{start}")


def test_changed_bytes_give_an_error_or_a_table_that_holds_together(tmp_path, data):
    """The format has no checksum, so a changed probability cannot be noticed."""
    rng, read = random.Random(0), 0
    for attempt in range(300):
        changed = bytearray(data)
        place = rng.randrange(88, 150) if attempt % 4 == 0 else rng.randrange(len(data))
        changed[place] = rng.choice([0, 255, rng.randrange(256), data[place] ^ 1 << rng.randrange(8)])
        with suppress(lmtools.LmtoolsError):
            use(tmp_path / f"{attempt}", changed).save(tmp_path / f"{attempt}.lmb")
            read += 1
        if (tmp_path / f"{attempt}.lmb").exists():
            assert lmtools.load(tmp_path / f"{attempt}.lmb").table.trie.order == 4  # This verifies it.
    assert 0 < read < 300


def test_a_pair_that_has_a_key_by_chance_is_not_taken(tmp_path, monkeypatch):
    model = lmtools.train(TEXT, order=2, smoothing="kneser-ney")
    model.save(tmp_path / "m.bin")
    run = recovery.PairSearch.run

    def run_with_a_false_hit(self, prefixes, round_number, advance):
        hits = run(self, prefixes, round_number, advance)
        if round_number > 0:
            return hits
        false = hits.take(np.array([0], np.int32))._replace(prefix=hits.prefix[-1:])
        return hits.joined([false, hits])

    monkeypatch.setattr(recovery.PairSearch, "run", run_with_a_false_hit)
    assert arpa_text(lmtools.load(tmp_path / "m.bin")) == arpa_text(model)
