"""evallm, the models that it reads, and interpolation."""

import math
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.cmu import plain
from tests.cmu.plain import UNK


@pytest.fixture
def model(cmu):
    Path("cues").write_text("<s>\n", "utf-8")
    cmu(
        "idngram2lm -idngram a.idngram -vocab a.vocab -context cues -witten_bell -arpa a.arpa -binary a.binlm"
    )
    return plain.arpa("a.arpa")


def events(cuts=None, skipped=(UNK, "<s>"), span=2):
    """Each scored word of b.text and its history. `cuts` says how many words are left after a forced back-off."""
    history = ()
    for word in plain.known("b.text", plain.vocab()):
        if word not in skipped:
            yield word, history[-span:]
        history = (word,) * cuts[word] if word in (cuts or {}) else (*history, word)


def probabilities(file="p"):
    return np.loadtxt(file).tolist()


def test_perplexity_as_cmu_prints_it(cmu, model):
    out = cmu("evallm -binary a.binlm", stdin="perplexity -text b.text -oovs o\n\nquit\nnot read\n").out
    logs = [math.log2(model.p(*event)) for event in events()]
    hits = Counter(
        max(n for n in (1, 2, 3) if (*h, w)[-n:] in model.prob and n <= len(h) + 1) for w, h in events()
    )
    entropy, oovs = (
        -sum(logs) / len(logs),
        [word for word in plain.tokens("b.text") if word not in plain.vocab()],
    )
    assert out.splitlines()[4:10] == [
        f"Perplexity = {2**entropy:.2f}, Entropy = {entropy:.2f} bits",
        f"Computation based on {len(logs)} words.",
        *(f"Number of {n}-grams hit = {hits[n]}  ({hits[n] / len(logs):.2%})" for n in (3, 2, 1)),
        f"{len(oovs)} OOVs ({len(oovs) / (len(logs) + len(oovs)):.2%}) and 60 context cues "
        "were removed from the calculation.",
    ]
    assert plain.tokens("o") == oovs


def test_perplexity_as_palmkit_prints_it(cmu, model):
    out = cmu("evallm --dialect palmkit -arpa a.arpa -ccs cues -text b.text -include_unks").out
    figures = {
        line.split(" = ")[0]: float(line.split(" = ")[1].split()[0])
        for line in out.splitlines()
        if "=" in line
    }
    logs = [math.log(model.p(*event)) for event in events(skipped=["<s>"])]
    oovs = [word for word in plain.tokens("b.text") if word not in plain.vocab()]
    assert (figures["Number of word"], figures["Total log prob"]) == pytest.approx(
        (len(logs), sum(logs)), rel=1e-5
    )
    adjusted = math.exp((len(oovs) * math.log(len(set(oovs))) - sum(logs)) / len(logs))
    assert figures["Adjusted Perplexity"] == pytest.approx(adjusted, rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "cuts"),
    [
        ("", {}),
        ("-backoff_from_unk_exc -backoff_from_ccs_inc", {UNK: 0, "<s>": 1}),
        ("-backoff_from_unk_inc -backoff_from_list list", {UNK: 1, "w1": 1, "w2": 0}),
    ],
)
def test_forced_backoff(cmu, model, monkeypatch, flags, cuts):
    monkeypatch.setattr("lmtools.cmu.evaluation._TOKENS_PER_PART", 50)
    Path("list").write_text("## comment\nw1 i\nw2 E\n", "utf-8")
    cmu("evallm -arpa a.arpa -context cues", stdin=f"pp -text b.text -probs p {flags}\n")
    assert probabilities() == pytest.approx([model.p(*event) for event in events(cuts)], rel=1e-4)


def test_annotation_and_the_other_commands(cmu):
    rows = "-0.5 a -0.25\n-0.5 b -1\n-1 c 0\n\\2-grams:\n-0.125 a b -0.5\n-1 b a 0\n\\3-grams:\n-1 a b a\n"
    Path("m").write_text(f"\\data\\\nngram 1=3\nngram 2=2\nngram 3=1\n\\1-grams:\n{rows}\\end\\\n", "utf-8")
    Path("t").write_text("a b c\nb a\n", "utf-8")
    commands = "pp -text t -annotate n\nvalidate a b\ncalc a b c\nuttperp -text t\nstats\nhelp\n"
    out = cmu("evallm -arpa m", stdin=commands + "generate -size 50 -seed 1 -text g").out
    assert Path("n").read_text("utf-8").splitlines()[1:] == [
        "P( b | a ) = 0.749894 logprob = -0.125000 bo_case = 2",
        "P( c | a b ) = 0.00316228 logprob = -2.500000 bo_case = 3-2-1",
        "P( b | b c ) = 0.316228 logprob = -0.500000 bo_case = 3x2-1",
        "P( a | c b ) = 0.1 logprob = -1.000000 bo_case = 3x2",
    ]
    assert f"Sum of P( * | a b ) = {0.1 + 10**-2 + 10**-2.5:f}" in out
    assert "P( c[3] | a[1]  b[2] )\t= 0.00316228\tHbb" in out
    assert f"Perplexity = {10**0.75:.2f}" in out
    assert len(plain.tokens("g")) == 50
    assert set(plain.tokens("g")) <= set("abc")


def test_a_last_word_with_no_line_end_is_scored(cmu, model):
    ended, unended = (
        cmu("evallm -arpa a.arpa -text -", stdin=text).out for text in ("w1 w2 w3\n", "w1 w2 w3")
    )
    assert unended == ended and "based on 3 words" in ended
    assert "word = 3" in cmu("evallm -arpa a.arpa -text - --dialect palmkit", stdin="w1 w2 w3").out


def test_a_failed_command_fails_the_run_but_not_the_next_command(cmu):
    cmu("idngram2lm -idngram a.idngram -vocab a.vocab -vocab_type 0 -arpa m")
    result = cmu(
        "evallm -arpa m", stdin="perplexity -text b.text\ngf -text b.text\nvalidate w1 w2\n", status=1
    )
    assert "closed vocabulary" in result.err
    assert "'gf' is not supported" in result.err
    assert "Sum of P( * | w1 w2 ) = 1.0000" in result.out or "= 0.99999" in result.out


def test_combinations_with_a_lower_order_and_a_distant_bigram(cmu, model):
    cmu("text2idngram -vocab a.vocab -n 2 -d 2 a.text d.idngram")
    cmu("idngram2lm -idngram d.idngram -vocab a.vocab -n 2 -d 2 -witten_bell -arpa d.arpa")
    assert Path("d.arpa").read_text("utf-8").startswith("\\distance=2\n")
    distant = plain.arpa("d.arpa")
    cmu("evallm -arpa a.arpa*0.5,a.binlm;1*.2,d.arpa*0.3 -context cues -text b.text -probs p")
    expected = [
        0.5 * model.p(word, history[-2:]) + 0.2 * model.p(word) + 0.3 * distant.p(word, history[:-2])
        for word, history in events(span=3)
    ]
    assert probabilities() == pytest.approx(expected, rel=1e-4)
    assert "a.arpa*0.3" in cmu("evallm -arpa a.arpa*x,a.arpa", status=2).err


def palmkit_binary(id_format, classes=b""):
    def row(log10_prob, ids, *log10_backoff):
        prob, *backoff = (round(value * (2**31 - 1) / 1000) for value in (log10_prob, *log10_backoff))
        return struct.pack(f">i{id_format * len(ids)}{'i' * len(backoff)}", prob, *ids, *backoff)

    head = b"Palmkit binary format v.2".ljust(510, b"\0") + struct.pack(f">HHII{id_format}", 0, 2, 3, 1, 2)
    rows = row(-1, [0], 0), row(-0.5, [1], -0.25), row(-0.75, [2], 0), row(-0.125, [1, 2])
    return head + b"\0\1V\0\2NN" + b"".join(rows) + classes


@pytest.mark.parametrize("id_format", "HI")
def test_palmkit_binaries(cmu, id_format):
    Path("m").write_bytes(palmkit_binary(id_format))
    cmu("evallm -binary m -text - -probs p -include_unks", stdin="V NN V V x\n")
    assert np.log10(probabilities()) == pytest.approx([-0.5, -0.125, -0.5, -0.75, -1.25], abs=1e-5)
    member = struct.Struct(f">{id_format}i").pack
    members = member(0, 0), member(1, -2147484), b"\0\4go+V", member(2, 0), b"\0\4a+NN"
    classes = b"class".ljust(16) + struct.pack(f">I{id_format}", 2, 0) + b"".join(members)
    Path("m").write_bytes(palmkit_binary(id_format, classes))
    cmu("binlm2arpa -binary m -arpa m.arpa")
    cmu("evallm -arpa m.arpa -text - -probs p", stdin="go+V a+NN\n")
    assert np.log10(probabilities()) == pytest.approx([-1.5, -0.125], abs=1e-5)
    for size in range(500, len(palmkit_binary(id_format)), 3):
        assert (
            "damaged"
            in cmu("binlm2arpa -binary - -arpa x", stdin=palmkit_binary(id_format)[:size], status=1).err
        )


@pytest.mark.parametrize("version", [970314, 0o60402])
def test_cmu_memory_dumps_are_refused(cmu, version):
    Path("m").write_bytes(struct.pack(">IH", version, 3) + bytes(100))
    assert "the original binlm2arpa" in cmu("evallm -binary m", status=1).err


def test_interpolation_finds_the_weights_of_each_tag(cmu):
    # Each item is known to one model alone, so the best weights are the shares of the items.
    for name, pattern in {"a": "10001110", "b": "01100001", "c": "00010000", "tags": "00001111"}.items():
        Path(name).write_text("\n".join(pattern * 2), "utf-8")
    cmu("interpolate + a + b + c -tags tags -out_lambdas l")
    assert [float(weight) for weight in plain.tokens("l")[1::2]] == [0.25, 0.5, 0.25, 0.75, 0.25, 0]
    tested = cmu("interpolate + a + b + c -tags tags -in_lambdas l -test_all -probs p")
    assert probabilities() == [0.25, 0.5, 0.5, 0.25, 0.75, 0.75, 0.75, 0.25] * 2
    assert f"TOTAL PP = {math.prod(probabilities()) ** (-1 / 16):f}" in tested.err
    fixed = cmu("lm_interpolate + a + b +- c -test_last 8").out
    assert [float(weight) for weight in fixed.split()] == pytest.approx([8 / 21, 6 / 21, 1 / 3])
    cmu("interpolate + a + b + c -cv -out_lambdas l --dialect palmkit")
    assert Path("l").read_text("utf-8") == "0.500000 0.375000 0.125000\n" * 2
    assert "needs weights" in cmu("interpolate + a + b -test_all", status=2).err
    assert "sum to one" in cmu("interpolate + a + b -in_lambdas l", status=1).err
    assert "has 3 lines" in cmu("interpolate + a + -", stdin="1\n1\n1\n", status=1).err


def test_lm_combine(cmu, model):
    cmu("text2idngram -vocab a.vocab b.text b.idngram")
    cmu("idngram2lm -idngram b.idngram -vocab a.vocab -context cues -witten_bell -arpa b.arpa")
    Path("w").write_text("a.fprobs   0.25\nb.fprobs   0.75\n", "utf-8")
    cmu("lm_combine -lm1 a.arpa -lm2 b.arpa -weight w -lm ab.arpa")
    other, combined = plain.arpa("b.arpa"), plain.arpa("ab.arpa")
    for ngram in (ngram for ngram in combined.prob if ngram != ("<s>",)):
        event = ngram[-1], ngram[:-1]
        assert combined.prob[ngram] == pytest.approx(
            0.25 * model.p(*event) + 0.75 * other.p(*event), rel=1e-3
        )
    refused = cmu("lm_combine -lm1 a.arpa -lm2 b.arpa -weight w -lm x -forced_backoff f", status=2)
    assert "not supported" in refused.err
