import random

import pytest

import lmtools
from lmtools.errors import UsageError


def sentences(count, words):
    draw, weights = random.Random(0), [1 / rank for rank in range(1, words + 1)]
    tokens = iter(draw.choices([f"w{rank}" for rank in range(words)], weights, k=8 * count))
    return [[next(tokens) for _ in range(8)] for _ in range(count)]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("sizing") / "whole.lmb"
    lmtools.train(sentences(8000, 3000), smoothing="kneser-ney").save(path)
    return path


@pytest.mark.parametrize(("share", "words_go"), [(0.6, False), (0.04, True)])
@pytest.mark.parametrize(
    "output", ["m.arpa", "m.lmb", "m.bin", "m.trie", "m.trie --bits 6", "m.arpa.gz", "m.arpa.GZ"]
)
def test_the_file_nearly_fills_its_size(cli, whole, tmp_path, output, share, words_go):
    name, *flags = output.split()
    cli("convert", whole, "-o", tmp_path / name, *flags)
    size = int(share * (tmp_path / name).stat().st_size / 1024)
    assert cli("prune", whole, "--size", f"{size}K", "-o", tmp_path / name, *flags).status == 0
    assert 0.97 <= (tmp_path / name).stat().st_size / (size * 1024) <= 1
    small = lmtools.load(tmp_path / name)
    assert (len(small.vocabulary) < len(lmtools.load(whole).vocabulary)) == words_go
    assert "w0" in small and "w9" in small and (flags or lmtools.check(small).ok)


@pytest.mark.parametrize("order", [1, 2])
def test_a_model_that_is_mostly_words_fills_its_size_too(tmp_path, order):
    model = lmtools.train([[f"word{number}"] for number in range(3000)], order=order)
    lmtools.prune(model, size=40_000).save(tmp_path / "m.arpa")
    assert 38_800 <= (tmp_path / "m.arpa").stat().st_size <= 40_000


def test_a_tuned_model_fills_its_size_too(whole, tmp_path):
    lmtools.prune(whole, size="300K", tune=sentences(100, 500)).save(tmp_path / "m.arpa")
    assert 0.97 <= (tmp_path / "m.arpa").stat().st_size / (300 * 1024) <= 1


def test_a_model_that_fits_stays_as_it_is(cli, whole):
    assert cli("prune", whole, "--size", "1G").out == cli("convert", whole).out


def test_a_class_model_keeps_its_words(tmp_path):
    model = lmtools.train(sentences(2000, 300), classes=40)
    lmtools.prune(model, size="40K", to="lmb").save(tmp_path / "m.lmb")
    assert 0.97 <= (tmp_path / "m.lmb").stat().st_size / 40960 <= 1
    with pytest.raises(UsageError, match="--expand"):
        lmtools.prune(model, size="1K")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--size 20", "raise --size"),
        ("--size 200K --min-order 3", "--min-order"),
        ("--size 1M --keep 0.1", "leave out"),
    ],
)
def test_a_size_that_cannot_be_met_is_named(cli, whole, flags, message):
    result = cli("prune", whole, *flags.split())
    assert (result.status, result.out, message in result.err) == (2, "", True)


def test_the_search_for_a_size_writes_no_symbol_table(cli, whole, tmp_path):
    flags = "-o", tmp_path / "G.fst", "--write-symbols"
    assert cli("prune", whole, "--size", "200K", *flags, "-").out.count("<eps>") == 1
    (tmp_path / "words.txt").write_text("an older table", "utf-8")
    assert cli("prune", whole, "--size", 20, *flags, tmp_path / "words.txt").status == 2
    assert (tmp_path / "words.txt").read_text("utf-8") == "an older table"


def test_the_search_for_a_size_repeats_no_warning(cli, whole, tmp_path):
    cli("convert", whole, "-o", tmp_path / "G.fst", "--write-symbols", tmp_path / "words.txt")
    lines = (tmp_path / "words.txt").read_text("utf-8").splitlines()
    (tmp_path / "words.txt").write_text("\n".join(lines[:-1]), "utf-8")
    result = cli(
        "prune", whole, "--size", "400K", "-o", tmp_path / "G.fst", "--symbols", tmp_path / "words.txt"
    )
    assert result.err.count("lacks 1 of the model's words") == 1
