"""Files that KenLM's `build_binary` made, which must score as KenLM scores them and give back their n-grams."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest

import lmtools
from tests.reference import arpa_text
from tests.texts import zipf_sentences

kenlm = pytest.importorskip("kenlm")
pytestmark = pytest.mark.skipif(not shutil.which("build_binary"), reason="needs KenLM's build_binary")

TEST = [*zipf_sentences(30, words=300), *zipf_sentences(30, words=900, seed=1)]
EXACT = ["probing", "-p 1.1 probing", "-p 3.7 probing", "trie", "-a 255 trie", "-a 3 trie"]
QUANTISED = ["-q 8 trie", "-q 5 -b 7 -a 22 trie"]


def trained(order=4, **settings):
    return arpa_text(
        lmtools.train(zipf_sentences(800, words=300), order=order, smoothing="kneser-ney", **settings)
    )


def build(folder, text, flags):
    """Build from ARPA text, whose header is first made to agree with its rows."""
    sections = text.split("-grams:\n")[1:]
    counts = "".join(
        f"ngram {n}={len(rows.split(chr(10) * 2)[0].splitlines())}\n" for n, rows in enumerate(sections, 1)
    )
    text = f"\\data\\\n{counts}\n" + text[text.index("\\1-grams") :]
    (folder / "m.arpa").write_bytes(text.encode(errors="surrogateescape"))
    command = ["build_binary", *flags.split(), "m.arpa", "m.bin"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "m.bin"


def assert_scores_as_kenlm(path):
    """Both where it lies and after its n-grams have been listed."""
    ours, theirs = lmtools.load(path), kenlm.Model(str(path))
    expected = np.array([row for line in TEST for row in theirs.full_scores(line)])
    for model in (ours, ours.with_table(ours.table)):
        assert np.array([row for line in TEST for row in model.full_scores(line)]) == pytest.approx(
            expected, abs=1e-4
        )
    return ours


@pytest.mark.parametrize("flags", EXACT + QUANTISED)
@pytest.mark.parametrize("order", [2, 3, 6])
def test_every_kind_is_read(tmp_path, flags, order):
    ours = assert_scores_as_kenlm(build(tmp_path, trained(order), flags))
    if flags in EXACT:
        assert arpa_text(ours) == (tmp_path / "m.arpa").read_text(encoding="utf-8")


def test_rest_costs_are_passed_over(tmp_path):
    (tmp_path / "lower.arpa").write_text(trained(1), encoding="utf-8")
    assert_scores_as_kenlm(build(tmp_path, trained(2), "-r lower.arpa probing"))


@pytest.mark.parametrize("kind", ["probing", "trie", "-q 8 -a 255 trie"])
def test_holes_that_kenlm_filled_are_listed(tmp_path, kind):
    lines = trained().splitlines(keepends=True)
    # A row that is no context can go without leaving a longer one without its prefix.
    rows = [line for line in lines if line.count("\t") == 1 and line.count(" ") in (1, 2)]
    gone = set(rows[::4])
    path = build(tmp_path, "".join(line for line in lines if line not in gone), kind)
    assert assert_scores_as_kenlm(path).counts == lmtools.load(tmp_path / "m.arpa").counts


@pytest.mark.parametrize("kind", ["probing", "trie", "-u -6 probing", "-u -6 trie"])
def test_a_model_without_an_unknown_word(tmp_path, kind):
    ours = assert_scores_as_kenlm(build(tmp_path, trained(closed=True), kind))
    assert (ours.vocabulary.unk_word is None) == ("-u" not in kind)


@pytest.mark.parametrize("kind", ["probing", "trie"])
def test_an_end_marker_that_is_listed_twice(tmp_path, kind):
    assert_scores_as_kenlm(build(tmp_path, trained().replace("-99\t<s>", "0\t</s>\t-0.1\n-99\t<s>"), kind))


def test_an_ngram_that_is_listed_twice(tmp_path):
    text = trained()
    last_row = text.splitlines(keepends=True)[-3]
    assert_scores_as_kenlm(build(tmp_path, text.replace(last_row, 2 * last_row), "probing"))


@pytest.mark.parametrize("kind", ["probing", "trie"])
def test_words_that_no_text_of_ours_can_hold_are_spelt_out(tmp_path, kind):
    text = trained().replace("-99\t<s>", "-9\ta\x01b\t0\n-9\tcaf\udce9\t0\n-99\t<s>")
    assert {r"a\x01b", r"caf\xe9"} < set(assert_scores_as_kenlm(build(tmp_path, text, kind)).vocabulary)


def test_words_in_another_encoding(tmp_path):
    text = arpa_text(lmtools.train(["緑茶 を 飲む"]))
    path = build(tmp_path, text.encode("euc-jp").decode(errors="surrogateescape"), "probing")
    with pytest.raises(lmtools.FormatError, match="--encoding"):
        lmtools.load(path)
    assert "緑茶" in lmtools.load(path, encoding="euc-jp")


@pytest.mark.parametrize("kind", ["probing", "trie"])
def test_a_missing_word_list_is_named(tmp_path, kind):
    with pytest.raises(lmtools.FormatError, match="no word list"):
        lmtools.load(build(tmp_path, trained(), f"-v {kind}"))


@pytest.mark.parametrize("kind", ["probing", "trie"])
def test_an_unknown_word_that_only_longer_ngrams_list(tmp_path, kind):
    lines = trained(vocab_size=100).splitlines(keepends=True)
    path = build(tmp_path, "".join(line for line in lines if "\t<unk>\t" not in line), kind)
    assert (
        lmtools.load(path).table.trie.counts
        == lmtools.train(zipf_sentences(800, words=300), order=4, vocab_size=100).counts
    )


def test_a_probing_file_in_another_encoding_can_be_pickled(tmp_path):
    model = lmtools.train(["thé au café"])
    path = build(tmp_path, arpa_text(model).encode("cp1252").decode(errors="surrogateescape"), "probing")
    copy = pickle.loads(pickle.dumps(lmtools.load(path, encoding="cp1252")))
    assert copy.score("café au thé") == pytest.approx(model.score("café au thé"))
