"""idngram2lm, against dictionaries and hand calculations."""

import math
from collections import Counter
from pathlib import Path

import pytest

import lmtools
from tests.cmu import plain
from tests.cmu.plain import UNK

TRAIN = "idngram2lm -idngram a.idngram -vocab a.vocab -arpa a.arpa"


def unigrams(model):
    return {ngram: p for ngram, p in model.prob.items() if len(ngram) == 1}


def assert_matches(ours, expected):
    """Ours may also list the suffixes of longer n-grams, at their backed-off values."""
    assert set(expected.prob) <= set(ours.prob)
    for ngram in ours.prob:
        assert ours.prob[ngram] == pytest.approx(expected.p(ngram[-1], ngram[:-1]), rel=1e-4), ngram
        assert ours.backoff.get(ngram, 1) == pytest.approx(expected.backoff.get(ngram, 1), rel=1e-4), ngram
        assert len(ngram) == 1 or ngram[1:] in ours.prob


@pytest.mark.parametrize("method", ["good_turing", "witten_bell", "absolute", "linear"])
@pytest.mark.parametrize(
    ("cutoffs", "vocab_type"), [((0, 0), 1), ((1, 1), 0), ((0, 1, 2), 1), ((0, 0, 0), 0)]
)
def test_cmu_estimation(cmu, method, cutoffs, vocab_type):
    n = len(cutoffs) + 1
    cmu(f"text2idngram -n {n} -vocab a.vocab a.text a.idngram")
    cmu(f"{TRAIN} -n {n} -{method} -cutoffs {' '.join(map(str, cutoffs))} -vocab_type {vocab_type} -calc_mem")
    top = plain.ngrams(plain.known("a.text", plain.vocab()), n)
    top = {ngram: count for ngram, count in top.items() if vocab_type or UNK not in ngram}
    ours = plain.arpa("a.arpa")
    assert ((UNK,) in ours.prob) == (vocab_type == 1)
    assert sum(unigrams(ours).values()) == pytest.approx(1, abs=1e-5)
    assert_matches(ours, plain.higher_orders(top, method, cutoffs, unigrams(ours)))


def test_palmkit_estimation(cmu):
    warnings = cmu(f"{TRAIN} --dialect palmkit -cutoffs 1 1 -vocab_type 0").err
    assert "every -vocab_type gives an open vocabulary" in warnings
    top = plain.ngrams(plain.known("a.text", plain.vocab()), 3)
    firsts = Counter(ngram[:1] for ngram in top.elements())
    relative = {word: count / top.total() for word, count in firsts.items()}
    assert_matches(plain.arpa("a.arpa"), plain.higher_orders(top, "witten_bell", (1, 1), relative, True))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        # a, b, c and d are seen 6, 2, 1 and 1 times; e and <UNK> never.
        ("", [0.6, 0.2, 0.05, 0.05, 0.05, 0.05]),
        ("-vocab_type 0", [0.6, 0.2, 2 / 30, 2 / 30, 2 / 30, 0]),
        ("-witten_bell", [6 / 12, 2 / 12, 1 / 12, 1 / 12, 1 / 12, 1 / 12]),
        ("-witten_bell -zeroton_fraction 0.5", [6 / 11, 2 / 11, 1 / 11, 1 / 11, 0.5 / 11, 0.5 / 11]),
        ("-linear -vocab_type 2 -oov_fraction 0.8", [0.48, 0.16, 0.08, 0.08, 0.02, 0.18]),
        ("-witten_bell -min_unicount 2", [6 / 16, 2 / 16, 2 / 16, 2 / 16, 2 / 16, 2 / 16]),
        ("-witten_bell -context cues", [0, 2 / 6, 1 / 6, 1 / 6, 1 / 6, 1 / 6]),
        ("--dialect palmkit", [0.48, 0.16, 0.08, 0.08, 0.1, 0.1]),
        ("--dialect palmkit -discount_tweak 0.5", [0.54, 0.18, 0.09, 0.09, 0.05, 0.05]),
        ("-no_discount", [0.6, 0.2, 0.1, 0.1, 0, 0]),
    ],
)
def test_unigrams(cmu, flags, expected):
    Path("v").write_text("a\nb\nc\nd\ne\n", "utf-8")
    Path("cues").write_text("a\n", "utf-8")
    cmu(f"idngram2lm -n 2 -vocab v -idngram - -arpa m {flags}", stdin="1 1 4\n1 2 2\n2 3 2\n3 4 1\n4 1 1\n")
    assert [plain.arpa("m").p(word) for word in [*"abcde", UNK]] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dialect", ["cmu", "palmkit"])
@pytest.mark.parametrize("method", ["good_turing", "witten_bell", "absolute", "linear"])
@pytest.mark.parametrize("text", ["a b c d e f", "a a b c d e f g a b c d h i b", "a b c a b c a b c a b"])
def test_a_tiny_text_gives_no_seen_ngram_probability_zero(cmu, dialect, method, text):
    Path("v").write_text("\n".join(sorted(set(text.split()))), "utf-8")
    cmu("text2idngram -vocab v -idngram i", stdin=text)
    cmu(f"idngram2lm -idngram i -vocab v -arpa m -{method} -vocab_type 0 --dialect {dialect}")
    model = plain.arpa("m")
    assert model.worst_total() < 1e-4
    assert min(p for ngram, p in model.prob.items() if ngram != (UNK,)) > 1e-4


def test_large_counts_stay_exact_and_a_listed_unknown_word_is_id_0(cmu):
    Path("v").write_text(f"b\n{UNK}\na\n", "utf-8")
    counts = "0 1 10\n1 1 200000000\n1 3 600000000\n2 1 30\n2 3 10\n3 1 1\n"
    cmu("idngram2lm -n 2 -vocab v -idngram - -arpa m -witten_bell", stdin=counts)
    model = plain.arpa("m")
    assert (model.p("a", ("b",)), model.p("b", (UNK,))) == pytest.approx((0.75, 40 / 52), rel=1e-5)


def test_binary_is_our_format_and_converts_back(cmu):
    cmu(f"{TRAIN} -binary a.binlm")
    assert lmtools.load("a.binlm").counts == lmtools.load("a.arpa").counts
    assert cmu("binlm2arpa -binary - -arpa -", stdin=Path("a.binlm").read_bytes()).out == Path(
        "a.arpa"
    ).read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "euc-jp"])
def test_class_models(cmu, encoding):
    Path("t").write_text("猫+名 寝る+動 犬+名 寝る+動 猫+名 走る+動 鳥+名 寝る+動 猫+名\n", encoding)
    Path("v").write_text("猫+名\n犬+名\n寝る+動\n走る+動\n魚+名\n", encoding)
    Path("c").write_text("名\n動\n", encoding)
    counts = cmu("ctext2idngram -n 2 -vocab v -class c -idwfreq w -write_ascii t").out
    assert counts == "1 2 4\n2 1 4\n"
    assert Path("w").read_text("utf-8") == "9\n0 0\n1 3\n1 1\n2 3\n2 1\n1 0\n0 0\n1 1\n2 0\n"
    Path("w2").write_bytes(cmu("mergeidwfreq w w").out.encode(errors="surrogateescape"))
    assert cmu("mixidwfreq -ascii_output 0.25 w2 0.5 w").out == Path("w").read_text("utf-8")
    cmu("idngram2lm --dialect palmkit -n 2 -vocab v -class c -idwfreq w -idngram - -arpa m", stdin=counts)
    rows = [line.split() for line in Path("m").read_text(encoding).split("\\class\\")[1].splitlines()[2:]]
    shares = {word: 10 ** float(log10_prob) for name, word, log10_prob in rows if name == "名"}
    assert shares == pytest.approx({"猫+名": 0.36, "犬+名": 0.12, "<UNK>+名": 0.12, "魚+名": 0.4}, rel=1e-5)
    # The unknown noun still tells that a verb is likely.
    Path("test").write_text("象+名 寝る+動\n", encoding)
    out = cmu("evallm --dialect palmkit -arpa m -text test").out
    assert f"Total log prob = {math.log(4 / 5 * 3 / 4 * 3 / 4):.4f}" in out
    assert (
        "-one_unk"
        in cmu("idngram2lm -n 2 -vocab v -class c -idwfreq w -idngram - -arpa m -one_unk", status=1).err
    )


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-cutoffs 1", 2, "-cutoffs 0 1"),
        ("-cutoffs 2 1", 2, "never decreasing"),
        ("-disc_ranges 1 7", 2, "-disc_ranges 1 7 7"),
        ("-linear -absolute", 2, "only once"),
        ("-vocab_type 3", 2, "0, 1 or 2"),
        ("-min_unicount 1 --dialect palmkit", 2, "--dialect cmu"),
        ("-d 1", 2, "needs bigrams"),
        ("-class a.vocab", 2, "-idwfreq"),
        ("-binary a.Z", 2, ".gz"),
        ("-vocab_type 2", 1, "unknown words"),
        ("-no_unk_in_text", 1, "unknown words"),
        ("-n 4", 1, "check -n"),
        ("-context a.vocab -vocab_type 0", 1, "context cues"),
    ],
)
def test_refusals(cmu, flags, status, message):
    assert message in cmu(f"{TRAIN} {flags}", status=status).err
    assert not Path("a.arpa").exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", [0.25, 0.5, 0.8]), ("-open_class", [0.5, 0, 0.8]), ("-discount_tweak 0.5", [0.25, 0.5, 0.9])],
)
def test_flags_that_change_the_shares_within_a_class(cmu, flags, expected):
    for name, text in {"v": "a\nb\nc\nd+N\ne+N", "c": "N", "w": "6 0 1 0 2 0 0 0 1 1 5 1 0"}.items():
        Path(name).write_text(text, "utf-8")
    cmu(
        f"idngram2lm -n 1 -vocab v -class c -idwfreq w -one_unk -idngram - -arpa m {flags}",
        stdin="0 4\n1 5\n",
    )
    members = lmtools.load("m").members
    shares = dict(zip(members.texts, members.prob, strict=True))
    assert [shares[word] for word in ("a", "b", "d+N")] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("flags", ["", "-absolute", "-linear", "-disc_ranges 0 0 0", "--dialect palmkit"])
def test_unseen_words_have_a_probability_when_no_word_occurs_once(cmu, flags):
    Path("t").write_text("hot tea green tea " * 10, "utf-8")
    Path("v").write_text("green\nhot\nmiso\ntea\n", "utf-8")
    cmu("text2idngram -vocab v -idngram i t")
    cmu(f"idngram2lm -vocab v -idngram i -arpa m {flags}")
    model = plain.arpa("m")
    assert min(model.p(word, context) for word in model.words for context in model.contexts()) > 1e-7
    assert model.worst_total() < 1e-4
