import gzip
import logging
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from tests.reference import Backoff, arpa_text, assert_sound, corpora
from tests.texts import zipf_sentences

CLEAN = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-0.500000\t</s>\t0
-99\t<s>\t-0.250000
-1.500000\t<unk>\t0
-0.500000\ta\t-0.125000
-0.750000\tb\t0.500000

\\2-grams:
-0.250000\t<s> a\t-0.500000
-0.125000\ta b
-0.375000\tb </s>

\\3-grams:
-0.062500\t<s> a b

\\end\\
"""


@pytest.fixture
def read(tmp_path):
    def load(content, **options):
        (tmp_path / "m.arpa").write_bytes(content.encode() if isinstance(content, str) else content)
        return lmtools.load(tmp_path / "m.arpa", **options)

    return load


def reordered(text, arrange):
    sections = text.split("\n\n")
    rows = [section.split("\n") for section in sections[1:-1]]
    return "\n\n".join(
        [sections[0], *("\n".join([title, *arrange(lines)]) for title, *lines in rows), sections[-1]]
    )


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN,
        "This file starts at \\data\\, then\nngram 1=nr\n\\1-grams:\np word\n\n" + CLEAN,
        CLEAN.replace("ngram 1=5", "ngram  1=      5").replace("2=3", "2 =\t3"),
        CLEAN.replace("\t", "  ").replace("\n", " \n "),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN + "notes\n",
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        reordered(CLEAN, reversed),
        CLEAN.replace("\t0\n", "\n"),
        *(CLEAN.replace("-99", zero) for zero in ("-99.999", "-1e99", "-inf", "-Infinity")),
        CLEAN.replace("-0.062500", "-6.25E-02").replace("\t0.500000", "\t+.5"),
        CLEAN.replace("3=1\n", "3=1\nngram 4=0\n").replace("\\end", "\\4-grams:\n\n\\end"),
        CLEAN.replace("3=1\n", "3=1\nngram 4=0\n"),
    ],
    ids=lambda variant: None,
)
def test_forms_that_read_alike(read, variant):
    assert arpa_text(read(variant)) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[: CLEAN.index("\\3-grams")], r"m.arpa:17: .*inside the 2-grams.*cut short"),
        (CLEAN[: CLEAN.index(" b\n-0.375")], r"m.arpa:15: .*cut short"),
        (CLEAN.replace("b </s>", "a b"), r"m.arpa:16: .*twice"),
        (CLEAN.replace("-0.375000\tb </s>", "\n\n-0.375000\t<s> a"), r"m.arpa:18: .*twice"),
        (CLEAN.replace("\tb\t", "\ta\t"), r"m.arpa:11: 'a' is listed twice"),
        (CLEAN.replace("-0.375000", "nan"), r"m.arpa:16: .*NaN"),
        (CLEAN.replace("\t0.500000", "\t-nan"), r"m.arpa:11: .*NaN"),
        (CLEAN.replace("-0.375000", "-0,375"), r"m.arpa:16: expected a log probability"),
        (CLEAN.replace("b </s>", "b zzq"), r"m.arpa:16: 'zzq' is not among the 1-grams"),
        ("iARPA\n\n" + CLEAN, r"m.arpa:1: .*IRSTLM.*compile-lm"),
        (CLEAN.replace("2=3", f"2={10**15}"), r"m.arpa:3: .*limit"),
        ("warm green tea\n", "not a language model.*lmtools train"),
        ("", "empty"),
        (CLEAN + "# smoothing: linear\n" + CLEAN, "second model.*lmtools merge"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0\xff", "model ends too soon"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 60 else "",
)
def test_refusals(read, content, message):
    with pytest.raises(lmtools.FormatError, match=message):
        read(content)


def test_wrong_header_counts_are_reported(read, caplog):
    assert arpa_text(read(CLEAN.replace("2=3", "2=2000000000"))) == CLEAN
    assert "2000000000 2-grams, but there are 3" in caplog.text


def test_positive_log_probabilities(read, caplog):
    caplog.set_level(logging.WARNING)
    assert "\n0\tb </s>" in arpa_text(read(CLEAN.replace("-0.375000", "0.0000003")))
    assert not caplog.text
    assert "\n0\tb </s>" in arpa_text(read(CLEAN.replace("-0.375000", "0.3")))
    assert "positive" in caplog.text


def test_order_one_with_no_markers(read):
    model = read("\\data\\\nngram 1=2\n\\1-grams:\n-1 yes\n-1 no\n\\end\\\n")
    assert model.score("yes no") == pytest.approx(-2)
    assert assert_sound(lmtools.merge([model, model])).prob == pytest.approx({("no",): 0.5, ("yes",): 0.5})


@given(corpora(), st.randoms(use_true_random=False))
def test_holes_score_as_back_off_defines(tmp_path_factory, corpus, rng):
    def with_holes(lines):
        kept = [line for line in lines if " " not in line or rng.random() < 0.6]
        return rng.sample(kept, len(kept))

    text = reordered(arpa_text(lmtools.train(corpus, order=5, smoothing="kneser-ney")), with_holes)
    file = tmp_path_factory.mktemp("holes") / "m.arpa"
    file.write_text(text, "utf-8")
    model, expected = lmtools.load(file), Backoff.parse(text)
    written = Backoff.of(model)
    for sentence in [*corpus, *(sentence[::-1] for sentence in corpus)]:
        assert model.score(sentence) == pytest.approx(expected.log10_sentence(sentence), abs=1e-4)
        assert written.log10_sentence(sentence) == pytest.approx(model.score(sentence), abs=1e-4)
    assert all(
        ngram[1:] in written.prob and ngram[:-1] in written.prob for ngram in written.prob if len(ngram) > 1
    )
    assert_sound(lmtools.prune(model, keep=0.7))


@pytest.mark.parametrize("to", ["arpa", "kenlm", "kenlm-trie", "sphinx", "bingram"])
def test_a_hole_that_backs_off_to_more_than_one_has_probability_one(read, tmp_path, to):
    model = read(CLEAN.replace("b\t0.500000", "b\t2").replace("<s> a b\n", "<s> a b\n-1\ta b a\n"))
    model.save(tmp_path / "saved", to=to)
    assert model.log10_prob("b a") == lmtools.load(tmp_path / "saved").log10_prob("b a") == 0


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("-0.500000\t</s>", "0\t</s>"),
        CLEAN.replace("-0.125000\ta b", "0\ta b").replace("a\t-0.125000", "a\t-99"),
        CLEAN.replace("-99\t<s>", "-1\t<s>").replace("b </s>\n", "b </s>\n-0.1\t</s> <s>\t-1\n-1\t<s> <s>\n"),
        CLEAN.replace("-0.375000\tb </s>", "-0.01\ta </s>"),
    ],
    ids=["end patched in", "certain row", "token stream", "listed mass above one"],
)
def test_unnormalised_models_merge_and_prune_to_normalised_ones(read, text):
    model = read(text)
    assert_sound(lmtools.prune(model, keep=1))
    for method in ("complementary", "linear"):
        assert_sound(lmtools.merge([model, lmtools.train(["b c a"], unk="<UNK>")], method=method))


def test_a_mutated_file_is_refused_or_reads_back_from_our_own_writing(read):
    rng, loaded = random.Random(0), 0
    pieces = [
        "",
        " ",
        "\n",
        "\t",
        "\\",
        "-",
        ".",
        "e",
        "9" * 30,
        "1e999",
        "a",
        "<s>",
        "\0",
        "\\2-grams:\n",
        "inf",
        "語",
    ]
    for _ in range(600):
        start = rng.randrange(len(CLEAN))
        try:
            text = arpa_text(read(CLEAN[:start] + rng.choice(pieces) + CLEAN[start + rng.randrange(3) :]))
        except lmtools.FormatError:
            continue
        loaded += 1
        assert Backoff.of(read(text)).prob == Backoff.parse(text).prob
    assert loaded > 50


def test_numbers_survive_writing_and_reading(read):
    rng = np.random.default_rng(0)
    values = np.float32(-(10 ** rng.uniform(-9, 1.99, 5000)))
    rows = "".join(f"{value!s} w{index:04}\n" for index, value in enumerate(values))
    text = arpa_text(read(f"\\data\\\nngram 1=5000\n\\1-grams:\n{rows}\\end\\\n"))
    assert [np.float32(line.split("\t")[0]) for line in text.split("\n") if "\t" in line] == list(values)


def test_words_of_every_length_and_kind(read):
    words = ["x" * length for length in (*range(1, 35), 70_000)] + [
        "\\end\\",
        "-1.5",
        "語\u3000\xa0\x85",
        "\\",
    ]
    model = lmtools.train([words, words[::-1]])
    assert set(Backoff.of(model).words) == {*words, "</s>", "<unk>"}
    assert arpa_text(read(arpa_text(model))) == arpa_text(model)


def test_a_shuffled_file_of_many_blocks(read):
    text = arpa_text(lmtools.train(zipf_sentences(20_000, words=20_000), order=4))
    assert arpa_text(read(reordered(text, lambda lines: random.Random(0).sample(lines, len(lines))))) == text


def test_convert_spells_the_unknown_word_anew(cli):
    text = "hot <unk> tea\nHot tea\n<unk> rice\n"
    model = cli("train", stdin=text).out
    for unk in ("[unk]", "<UNK>", "OOV"):
        assert cli("convert", "--unk", unk, stdin=model).out == cli("train", "--unk", unk, stdin=text).out
    assert "already a word" in cli("convert", "--unk", "tea", stdin=model).err
    assert "closed" in cli("convert", "--unk", "x", stdin=cli("train", "--closed", stdin=text).out).err


def test_words_may_look_like_titles(cli):
    model = cli("train", stdin="\\ \\end\\ \\2-grams: \\data\\\n\\end\\ x\\3-grams:\n").out
    assert "\t\\end\\" in model
    assert cli("convert", stdin=model).out == model
