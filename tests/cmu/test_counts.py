"""The commands that make and transform counts."""

import gzip
import math
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from lmtools.cmu.idngrams import IdNgrams
from tests.cmu import plain


def raw(result):
    return result.out.encode(errors="surrogateescape")


def test_word_counts_and_vocabularies(cmu):
    counts = Counter(plain.tokens("a.text"))
    assert Path("a.wfreq").read_text("utf-8") == "".join(
        f"{word} {count}\n" for word, count in counts.items()
    )
    assert plain.vocab()[1:] == sorted(sorted(counts, key=lambda word: (-counts[word], word))[:150])
    assert Path("a.vocab").read_text("utf-8").splitlines()[3] == "## Includes 150 words ##"
    frequent = cmu("wfreq2vocab --dialect palmkit -gt 3 -records 10", stdin=Path("a.wfreq").read_bytes())
    assert frequent.out.split() == sorted(word for word in counts if counts[word] > 3)


@pytest.mark.parametrize("n", [1, 2, 3, 9])
def test_ngrams_run_across_lines(cmu, n):
    expected = plain.listing(plain.id_counts("a.text", n))
    assert (
        cmu(f"text2idngram -vocab a.vocab -n {n} -write_ascii -buffer 1 -temp /none a.text").out == expected
    )
    words = cmu(f"text2wngram -n {n} a.text").out
    assert words == plain.listing(plain.ngrams(plain.tokens("a.text"), n))
    assert cmu(f"wngram2idngram -vocab a.vocab -n {n} -write_ascii", stdin=words).out == expected


@pytest.mark.parametrize(("dialect", "layout"), [("cmu", ">IIII"), ("palmkit", ">HHHI")])
def test_binary_counts_of_either_width(cmu, dialect, layout):
    counts = plain.id_counts("a.text")
    cmu(f"--dialect {dialect} text2idngram -vocab a.vocab -idngram x.gz", stdin=Path("a.text").read_bytes())
    records = b"".join(struct.pack(layout, *ngram, count) for ngram, count in sorted(counts.items()))
    assert gzip.decompress(Path("x.gz").read_bytes()) == records
    for reader in ("cmu", "palmkit"):
        assert cmu(f"mergeidngram -ascii_output x.gz --dialect {reader}").out == plain.listing(counts)


def test_palmkit_ids_widen_when_they_must(cmu):
    assert raw(cmu("reverseidngram --dialect palmkit -n 2", stdin="70000 1 5\n")) == struct.pack(
        ">III", 1, 70000, 5
    )
    assert cmu("reverseidngram -n 2 -ascii_output", stdin="2000000000 1 5\n").out == "1 2000000000 5\n"


def test_an_unsorted_vocabulary_keeps_its_numbering(cmu):
    Path("v").write_text("## comment\nz\n\na 7\nz\nm\n", "utf-8")
    assert cmu("text2idngram -vocab v -n 2 -write_ascii", stdin="z a\nq m").out == "0 4 1\n1 2 1\n2 0 1\n"
    assert cmu("text2idtext -vocab v -verbose", stdin="z a\n\nq m").out == "z(1) a(2)\n\nq(0) m(4)\n"


def test_distant_bigrams(cmu):
    expected = Counter()
    for ngram, count in plain.id_counts("a.text", 4).items():
        expected[ngram[0], ngram[3]] += count
    assert cmu("text2idngram -vocab a.vocab -n 2 -d 2 -write_ascii a.text").out == plain.listing(expected)


def test_merging_mixing_reversing_and_lowering(cmu):
    a, b = plain.id_counts("a.text"), plain.id_counts("b.text")
    cmu("text2idngram -vocab a.vocab -write_ascii b.text b.idngram")
    assert cmu("mergeidngram -ascii_output a.idngram b.idngram").out == plain.listing(a + b)
    mixed = {ngram: math.ceil(0.3 * a[ngram] + 2.5 * b[ngram]) for ngram in a + b}
    assert cmu("mixidngram -ascii_output 0.3 a.idngram 2.5 b.idngram").out == plain.listing(mixed)
    assert cmu("reverseidngram -ascii_output a.idngram").out == plain.listing(
        {k[::-1]: c for k, c in a.items()}
    )
    lower = Counter(ngram[:2] for ngram in a.elements())
    assert cmu("ngram2mgram -n 3 -m 2 -ascii", stdin=plain.listing(a)).out == plain.listing(lower)
    assert cmu("ngram2mgram -n 2 -m 1 -words", stdin="b a 2\na c 1\nb c 10\n").out == "a 1\nb 12\n"
    cmu("wfreq2vocab -top 20 a.wfreq small.vocab")
    changed = cmu("changeidvocab -from_vocab a.vocab -to_vocab small.vocab -ascii_output a.idngram")
    assert changed.out == plain.listing(plain.id_counts("a.text", 3, "small.vocab"))


def test_summing_wide_ids():
    ids = np.random.default_rng(0).choice([0, 7, 2**30], (5, 400)).astype(np.int32)
    summed = IdNgrams.summed(ids, np.ones(400, np.int32))
    expected = sorted(Counter(map(tuple, ids.T.tolist())).items())
    assert list(zip(map(tuple, summed.ids.T.tolist()), summed.counts.tolist(), strict=True)) == expected


def test_statistics(cmu):
    out = cmu("idngram2stats -n 2 -fof_size 2 -ascii_input", stdin="1 1 1\n1 2 1\n2 1 2\n2 2 9\n").out
    assert [line.split() for line in out.splitlines()[2:]] == [
        ["0", "4", "14"],
        ["1", "2", "2", "12"],
        ["2", "1", "1", "11"],
    ]


def test_line_filters(cmu):
    text = "<s> a+N b+c+V </s>\n\nd+N"
    assert cmu("reverseword", stdin=text).out == "</s> b+c+V a+N <s>\n\nd+N\n"
    assert cmu("text2class", stdin=text).out == "<s> N V </s>\n\nN\n"
    assert cmu("ctext2class -c", stdin=text).out == "<s> 1\nN 2\nV 1\n</s> 1\n"
    assert cmu("ctext2class -d /", stdin="a/X b+Y/Z").out == "X\nZ\n"


@pytest.mark.parametrize("encoding", ["utf-8", "euc-jp", "shift_jis"])
def test_any_encoding_passes_through(cmu, encoding):
    assert raw(cmu("text2wfreq", stdin="表 … 表\r\nソ".encode(encoding))) == "表 2\n… 1\nソ 1\n".encode(
        encoding
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_means_unicode(cmu, encoding):
    assert cmu("text2wfreq", stdin="é\tb\ré".encode(encoding)).out == "é 2\nb 1\n"
    assert (
        cmu("mergeidngram -n 1 -ascii_output -", stdin="1  2\r\n\r\n3 4".encode(encoding)).out == "1 2\n3 4\n"
    )


@pytest.mark.parametrize(
    ("line", "stdin", "message"),
    [
        ("text2wfreq - x", " \n", "no words"),
        ("text2wfreq - x", b"\x1f\x9d\x90", "gzip -d"),
        ("text2wfreq - x", "\\data\\\nngram 1=2\n", "language model"),
        ("wfreq2vocab - x", "a 1\nb c\n", ":2: expected a word and its count"),
        ("wngram2idngram -vocab a.vocab - x", "a b c 1\n\na b 1\n", ":3: expected 3 words"),
        ("reverseidngram - x", "1 2 3 4\n1 2 3\n", ":2: expected 3 word ids"),
        ("reverseidngram - x", "1 2 3 4\n1 2 -4 1\n", ":2: expected 3 word ids"),
        ("reverseidngram - x", "1 2 3 4\n1 2 3 1\n", "1 2 3 is repeated or out of order"),
        ("reverseidngram -n 2 a.idngram x", "", "check -n"),
        ("mergeidngram a.idngram -", "", "no counts"),
        ("reverseidngram - x", bytes(21), "cut short"),
        ("changeidvocab -from_vocab a.vocab -to_vocab a.vocab - x", "1 2 151 1\n", "word id 151"),
        ("mixidngram 3 -", "1 2 3 1000000000\n", "a count is over"),
        ("mergeidwfreq -", "2\n0 1\n", "cut short"),
    ],
)
def test_bad_input(cmu, line, stdin, message):
    assert message in cmu(line, stdin=stdin, status=1).err
    assert not Path("x").exists()
