"""Sphinx's and Julius's binary models, judged by those programs where they are installed."""

import itertools
import math
import random
import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lmtools
from lmtools.errors import LmtoolsError
from lmtools.formats.output import ModelOutput
from lmtools.formats.record import packed_record


def sentences(seed, count=300):
    chance = random.Random(seed)
    words = [*map("w{}".format, range(30)), "猫", "é"]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(chance.choices(words, weights, k=chance.randint(1, 9))) for _ in range(count)]


def trained(order, count=300, **settings):
    return lmtools.train(
        sentences(order, count), order=order, smoothing="kneser-ney", lang="none", **settings
    )


def assert_same_rows(one, other, tolerance=0):
    one, other = one.table, other.table
    assert one.vocabulary.words == other.vocabulary.words and one.is_backward == other.is_backward
    assert np.array_equal(one.trie.word, other.trie.word) and np.array_equal(one.trie.first, other.trie.first)
    assert one.log10_prob == pytest.approx(other.log10_prob, abs=tolerance)
    assert one.log10_backoff == pytest.approx(other.log10_backoff, abs=tolerance)


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, check=True)
    return (done.stdout + done.stderr).decode(errors="replace")


@pytest.mark.parametrize("order", range(1, 6))
def test_sphinx_round_trip(tmp_path, order):
    model, path = trained(order, unk="[??]"), tmp_path / "m.lm.bin"
    model.save(path)
    again = lmtools.load(path)
    assert_same_rows(again, model, 1e-4)
    assert again.record == model.record and again.vocabulary.unk_word == "[??]"
    assert ModelOutput(path).measure(model.stored()) == path.stat().st_size


@pytest.mark.parametrize("order", range(2, 6))
def test_pocketsphinx_agrees_both_ways(tmp_path, order):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    model = lmtools.prune(trained(order), keep=0.7)
    model.save(tmp_path / "ours.lm.bin")
    model.save(tmp_path / "m.arpa")
    theirs = pocketsphinx.NGramModel.readfile(str(tmp_path / "m.arpa"))
    theirs.write(str(tmp_path / "theirs.lm.bin"), theirs.str_to_type("bin"))
    assert_same_rows(lmtools.load(tmp_path / "theirs.lm.bin"), model, 1e-3)
    loaded = pocketsphinx.NGramModel.readfile(str(tmp_path / "ours.lm.bin"))
    for sentence in sentences(0, 50):
        words = ["<s>", *sentence.split(), "</s>"]
        for end, (score, _, _) in enumerate(model.full_scores(sentence), 2):
            if end >= order:
                units = loaded.prob(words[end - order : end][::-1])
                assert units * math.log10(1.0001) == pytest.approx(score, abs=5e-4)


def test_the_english_model_of_pocketsphinx_is_read_despite_its_header():
    pocketsphinx = pytest.importorskip("pocketsphinx")
    path = pocketsphinx.get_model_path("en-us/en-us.lm.bin")
    model, theirs = lmtools.load(path), pocketsphinx.NGramModel.readfile(path)
    assert struct.unpack("<3I", Path(path).read_bytes()[20:32])[1] > 2051541 <= model.counts[1]
    for sentence in map(str.split, model.sample(100)):
        words = ["<s>", *sentence, "</s>"]
        for end, (score, _, _) in enumerate(model.full_scores(sentence), 2):
            units = theirs.prob(words[max(end - 3, 0) : end][::-1])
            assert units * math.log10(1.0001) == pytest.approx(score, abs=2e-4)


def test_a_backward_model_is_turned_for_sphinx(tmp_path):
    model = trained(3, reverse=True)
    model.save(tmp_path / "m.lm.bin")
    turned = lmtools.load(tmp_path / "m.lm.bin")
    assert not turned.is_backward
    assert turned.score("w1 w0 w7") == pytest.approx(model.score("w1 w0 w7"), abs=0.01)


def arrays_of(model):
    """Per order: each row's last word, probability and back-off weight, and where its longer rows start and end."""
    table, trie = model.table, model.table.trie
    for order in range(1, trie.order + 1):
        rows = trie.span(order)
        first = trie.first[rows.start : rows.stop + 1] - rows.stop
        yield trie.word[rows], table.log10_prob[rows], table.log10_backoff[rows], first


def dmp_bytes(model, byte_order):
    """A trigram in the DMP format, with a table entry for each value."""

    def ints(*values):
        return struct.pack(f"{byte_order}{len(values)}i", *values)

    def table(values, kind="f4"):
        return ints(len(values)) + np.asarray(values, byte_order + kind).tobytes()

    (_, prob1, backoff1, first1), (word2, prob2, backoff2, first2), (word3, prob3, _, _) = arrays_of(model)
    data = (
        ints(17)
        + b"Darpa Trigram LM\0"
        + ints(2)
        + b"m\0"
        + ints(-1, 0, 3)
        + b"ab\0"
        + ints(0, *model.counts)
    )
    for row in zip([*prob1, 0], [*backoff1, 0], first1, strict=True):
        data += struct.pack(f"{byte_order}iffi", 0, *row)
    bases, rows = first2[::512], np.arange(len(first2))
    data += np.array([[*word2, 0], rows, rows, first2 - bases[rows >> 9]], byte_order + "u2").T.tobytes()
    data += np.array([word3, range(len(word3))], byte_order + "u2").T.tobytes()
    words = "".join(f"{word}\0" for word in model.vocabulary).encode()
    return (
        data + table(prob2) + table(backoff2) + table(prob3) + table(bases, "i4") + ints(len(words)) + words
    )


@pytest.mark.parametrize("byte_order", "<>")
def test_dmp_files_of_either_byte_order(tmp_path, byte_order):
    model, path = trained(3, 2000), tmp_path / "m.DMP"
    assert model.counts[1] > 512
    path.write_bytes(dmp_bytes(model, byte_order))
    assert_same_rows(lmtools.load(path), model)
    theirs = pytest.importorskip("pocketsphinx").NGramModel.readfile(str(path))
    *_, (score, _, _) = model.full_scores("w9 w3 w1", eos=False)
    assert theirs.prob(["w1", "w3", "w9"]) * math.log10(1.0001) == pytest.approx(score, abs=2e-4)


@pytest.mark.parametrize(("order", "reverse"), list(itertools.product(range(2, 7), [False, True])))
def test_bingram_round_trip(tmp_path, order, reverse):
    model = lmtools.prune(trained(order, reverse=reverse), keep=0.8)
    model.save(tmp_path / "m.bingram")
    again = lmtools.load(tmp_path / "m.bingram")
    assert_same_rows(again, model)
    assert again.record == model.record


@pytest.mark.parametrize(("order", "reverse"), list(itertools.product([2, 3, 6], [False, True])))
def test_mkbingram_agrees_both_ways(tmp_path, order, reverse):
    model = lmtools.prune(trained(order, reverse=reverse), keep=0.8)
    ours, theirs, copied = (tmp_path / f"{name}.bingram" for name in ("ours", "theirs", "copied"))
    model.save(tmp_path / "m.arpa")
    model.save(ours)
    run("mkbingram", "-nrl" if reverse else "-nlr", tmp_path / "m.arpa", theirs)
    run("mkbingram", "-d", ours, copied)
    for path in theirs, copied:
        assert_same_rows(lmtools.load(path), model)
    # They differ in the header's comment, and in the forward bigram that we add to a backward model.
    assert copied.read_bytes()[512:].startswith(theirs.read_bytes()[512:-8])


def test_a_backward_bingram_ends_with_the_forward_bigram_of_each_row(tmp_path):
    model, forward = trained(2, 3000, reverse=True), trained(2, 3000)
    lmtools.Model(replace(model.table, record={"direction": "backward"})).save(tmp_path / "m.bingram")
    data = (tmp_path / "m.bingram").read_bytes()[: -len(packed_record({"direction": "backward"}))]
    words = [{"<s>": "</s>", "</s>": "<s>"}.get(word, word) for word in model.vocabulary]
    expected = [forward.log10_prob([words[b], words[a]]) for a, b in model.table.trie.ngrams(2).T]
    assert np.frombuffer(data[-4 * len(expected) :], "<f4") == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("name", ["m.lm.bin", "m.bingram"])
def test_bytes_after_the_model_are_refused(tmp_path, name):
    trained(2).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"more")
    with pytest.raises(LmtoolsError, match="stray bytes"):
        lmtools.load(tmp_path / name)


def old_bingram_bytes(model, version):
    """A backward trigram as Julius 3 stored it: big-endian, with its bigrams under their other word."""

    def array(values, kind):
        return np.asarray(values).astype(">" + kind).tobytes()

    def in_24_bits(values):
        return array(values >> 16, "u1") + array(values & 0xFFFF, "u2")

    (_, prob1, backoff1, _), (_, prob2, backoff2, first2), (word3, prob3, _, _) = arrays_of(model)
    earlier, later = model.table.trie.ngrams(2)
    rows, sizes = np.lexsort([earlier, later]), np.bincount(later, minlength=len(prob1))
    opposite = {"<s>": "</s>", "</s>": "<s>"}
    words = "".join(f"{opposite.get(word, word)}\0" for word in model.vocabulary).encode()
    data = f"julius_bingram_v{version}\nword=2byte(unsigned short) byteorder=BE\n".encode().ljust(512, b"\0")
    children = np.diff(first2)[rows]
    contexts = rows[children > 0] if version == 4 else rows
    data += array([*model.counts, *[len(contexts)] * (version == 4), len(words)], "u4") + words
    data += array([prob1, backoff1, backoff1], "f4") + array(
        np.where(sizes, np.cumsum(sizes) - sizes, -1), "i4"
    )
    data += array(sizes, "u2") + array(earlier[rows], "u2") + array([prob2[rows], prob2[rows]], "f4")
    if version == 4:
        data += in_24_bits(np.where(children, np.cumsum(children > 0) - 1, 255 << 16))
        data += array(backoff2[contexts], "f4") + in_24_bits(first2[contexts])
    else:
        data += array(backoff2[rows], "f4") + array(np.where(children, first2[rows], -1), "i4")
    return data + array(np.diff(first2)[contexts], "u2") + array(word3, "u2") + array(prob3, "f4")


@pytest.mark.parametrize("version", [3, 4])
def test_bingrams_of_julius_3(tmp_path, version):
    model, old, new = trained(3, reverse=True), tmp_path / "old.bingram", tmp_path / "new.bingram"
    old.write_bytes(old_bingram_bytes(model, version))
    assert_same_rows(lmtools.load(old), model)
    run("mkbingram", "-d", old, new)
    assert_same_rows(lmtools.load(new), model)


def test_over_65535_words_get_longer_ids(tmp_path):
    model = lmtools.train([f"a{number} b" for number in range(66_000)], order=2)
    model.save(tmp_path / "m.bingram")
    assert b"word=4byte(int)" in (tmp_path / "m.bingram").read_bytes()[:512]
    assert_same_rows(lmtools.load(tmp_path / "m.bingram"), model)


@pytest.mark.parametrize("kind", ["sphinx", "dmp", "bingram", "old bingram"])
def test_a_cut_file_is_refused_and_a_damaged_one_never_crashes(tmp_path, kind):
    path, chance = tmp_path / "model", random.Random(kind)
    model = trained(3, 12, reverse="bingram" in kind)
    if kind in ("sphinx", "bingram"):
        model.save(path, to=kind)
    data = {"dmp": dmp_bytes(model, "<"), "old bingram": old_bingram_bytes(model, 4)}.get(
        kind
    ) or path.read_bytes()
    # Between these lie only the tables of values, if anything.
    places = [*range(40), *range(512, 560), *range(max(len(data) - 1200, 0), len(data))]
    for size in chance.sample(places, 60):
        path.write_bytes(data[:size])
        try:
            shorter = lmtools.load(path)
        except LmtoolsError:
            continue
        assert_same_rows(shorter, model, 1e-4)  # Only our record is gone.
    refused = 0
    for place in chance.choices(places, k=250):
        path.write_bytes(
            data[:place] + bytes([chance.choice([0, 1, 127, 255, data[place] ^ 2])]) + data[place + 1 :]
        )
        try:
            assert lmtools.load(path).score("w0 w1 w2") < math.inf
        except LmtoolsError:
            refused += 1
    assert refused > 25


@pytest.mark.parametrize(
    ("name", "order", "message"), [("m.lm.bin", 6, "at most order 5"), ("m.bingram", 1, "2-grams")]
)
def test_an_order_that_the_decoder_cannot_load_is_refused(tmp_path, name, order, message):
    with pytest.raises(LmtoolsError, match=message):
        trained(order).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
