"""FSTs, parsed here from OpenFst's binary form, against the model's own scores and against kaldilm's."""

import io
import math
import os
import random
import struct

import pytest

import lmtools
from lmtools.errors import LmtoolsError

TEXT = [" ".join(random.Random(seed).choices("abcdefgh猫", k=1 + seed % 7)) for seed in range(200)]


def parse(path):
    """The start, each state's final weight and arcs, and the stored symbols."""
    stream = io.BytesIO(path.read_bytes())

    def take(layout):
        return struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))

    def string():
        return stream.read(*take("i")).decode()

    assert (take("i"), string(), string()) == ((2125659606,), "vector", "standard")
    _, flags, _, start, count, _ = take("iiQqqq")
    symbols = {}
    for _ in range(flags.bit_count()):
        _, _, (_, size) = take("i"), string(), take("qq")
        symbols = {string(): take("q")[0] for _ in range(size)}
    states = []
    for _ in range(count):
        final, arc_count = take("fq")
        arcs = [take("iifi") for _ in range(arc_count)]
        assert [arc[0] for arc in arcs] == sorted({arc[0] for arc in arcs})
        states.append((final, {arc[0]: arc[1:] for arc in arcs}))
    assert not stream.read()
    return start, states, symbols


def log10_prob(start, states, symbols, sentence):
    state, cost = start, 0
    for word in [*sentence.split(), None]:
        while symbols[word] not in states[state][1] if word else states[state][0] == math.inf:
            output, weight, state = states[state][1][symbols["#0"]]
            assert output == 0
            cost += weight
        _, weight, state = states[state][1][symbols[word]] if word else (0, states[state][0], None)
        cost += weight
    return -cost / math.log(10)


def without_redundant_states(start, states, symbols):
    """Kaldi's `arpa2fst` ends by skipping the states that only back off. kaldilm leaves that step out."""
    skips = {
        state: arc
        for state, (final, arcs) in enumerate(states)
        for arc in arcs.values()
        if final == math.inf and len(arcs) == 1 and arc[0] == 0
    }

    def onward(output, weight, target):
        if target not in skips:
            return output, weight, target
        return onward(output, weight + skips[target][1], skips[target][2])

    kept = {
        state: (final, {label: onward(*arc) for label, arc in arcs.items()})
        for state, (final, arcs) in enumerate(states)
        if state not in skips
    }
    return start, kept, symbols


def assert_isomorphic(ours, theirs):
    twin, pending = {ours[0]: theirs[0]}, [ours[0]]
    for state in pending:
        (final, arcs), (their_final, their_arcs) = ours[1][state], theirs[1][twin[state]]
        assert final == pytest.approx(their_final, abs=1e-5) and arcs.keys() == their_arcs.keys()
        for label, (*values, target) in arcs.items():
            assert values == pytest.approx(their_arcs[label][:2], abs=1e-5)
            pending += [target] * (target not in twin)
            assert twin.setdefault(target, their_arcs[label][2]) == their_arcs[label][2]
    assert len(ours[1]) == len(theirs[1])


def write_symbols(path, words):
    path.write_text("".join(f"{word} {label}\n" for label, word in enumerate(["<eps>", *words])), "utf-8")
    return {word: label for label, word in enumerate(words, 1)}


@pytest.mark.parametrize("order", range(1, 7))
def test_paths_have_the_model_s_scores(tmp_path, order):
    model = lmtools.train(TEXT, order=order, smoothing="kneser-ney", lang="none")
    model.save(tmp_path / "G.fst")
    fst = parse(tmp_path / "G.fst")
    for sentence in [*TEXT[:30], "h h h h a 猫 猫 b"]:
        assert log10_prob(*fst, sentence) == pytest.approx(model.score(sentence), abs=1e-4)


@pytest.mark.parametrize("order", range(1, 7))
@pytest.mark.parametrize("words", [None, "猫 h b #0 <s> a c e zz g f </s> <unk>"])
def test_kaldilm_makes_the_same_graph(tmp_path, order, words):
    kaldilm = pytest.importorskip("kaldilm")
    model = lmtools.train(TEXT, order=order, cutoffs=[0, 1][: order - 1] or None, lang="none")
    model.save(tmp_path / "m.arpa")
    table = tmp_path / "words.txt"
    if words:
        write_symbols(table, words.split())
    model.save(tmp_path / "G.fst", **{"symbols" if words else "write_symbols": table})
    theirs = str(tmp_path / "theirs.fst")
    kaldilm.arpa2fst(str(tmp_path / "m.arpa"), theirs, disambig_symbol="#0", read_symbol_table=str(table))
    assert_isomorphic(parse(tmp_path / "G.fst"), without_redundant_states(*parse(tmp_path / "theirs.fst")))


def test_a_given_table_numbers_the_words_and_those_it_lacks_are_named(cli, tmp_path):
    model = lmtools.train(TEXT, lang="none")
    model.save(tmp_path / "m.arpa")
    symbols = write_symbols(tmp_path / "words.txt", [*"hgfe", "#0", *"dcb", "<unk>"])
    done = cli("convert", tmp_path / "m.arpa", "--symbols", tmp_path / "words.txt", "-o", tmp_path / "G.fst")
    assert done.status == 0 and "lacks 2 of the model's words" in done.err
    start, states, stored = parse(tmp_path / "G.fst")
    assert not stored
    assert log10_prob(start, states, symbols, "h b c c") == pytest.approx(model.score("h b c c"), abs=1e-4)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("<eps> 0\na 1\n", "lacks #0"),
        ("<eps> 0\n#0 1\na 1\n", "words.txt:3: a or 1 is listed twice"),
        ("<eps> 0\na\n", "words.txt:2: expected a word and its number"),
        ("<eps> 0\n#0 1\nA 2\nB 3\n", "same case"),
    ],
)
def test_a_wrong_table_is_named(tmp_path, lines, message):
    (tmp_path / "words.txt").write_text(lines, "utf-8")
    with pytest.raises(LmtoolsError, match=message):
        lmtools.train(TEXT, lang="none").save(tmp_path / "G.fst", symbols=tmp_path / "words.txt")
    assert not (tmp_path / "G.fst").exists()


def test_a_word_that_an_fst_reserves_is_refused(tmp_path):
    with pytest.raises(LmtoolsError, match="#0"):
        lmtools.train(["a #0"]).save(tmp_path / "G.fst")


def test_the_symbols_never_replace_the_model(cli, tmp_path):
    model = tmp_path / "m.arpa.gz"
    lmtools.train(TEXT, lang="none").save(model)
    assert cli("convert", model, "--write-symbols", model, "-o", tmp_path / "G.fst").status == 2
    assert lmtools.load(model).order == 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_search_for_a_size_refuses_symbols_from_a_pipe(cli, tmp_path):
    model, pipe = tmp_path / "m.lmb", tmp_path / "words"
    lmtools.train(TEXT, lang="none").save(model)
    os.mkfifo(pipe)
    result = cli("prune", model, "--size", "1K", "--symbols", pipe, "--to", "fst")
    assert result.status == 2 and "not a pipe" in result.err


def test_a_context_that_only_backs_off_is_no_state(tmp_path):
    model = lmtools.prune(
        lmtools.train(TEXT, order=4, vocab=[*"abcdefgh猫", "unseen"], lang="none"), keep=0.2
    )
    model.save(tmp_path / "G.fst")
    fst = parse(tmp_path / "G.fst")
    assert all(final < math.inf or len(arcs) > 1 for final, arcs in fst[1])
    for sentence in [*TEXT[:30], "a unseen b"]:
        assert log10_prob(*fst, sentence) == pytest.approx(model.score(sentence), abs=1e-4)


@pytest.mark.parametrize("flag", ["--symbols", "--vocab"])
def test_a_data_directory_and_its_words_are_enough_for_kaldi(cli, tmp_path, flag):
    (data := tmp_path / "train").mkdir()
    (data / "text").write_text("anna HOT TEA\nbert HOT MISO\n", "utf-8")
    (data / "utt2spk").write_text("anna anna\nbert bert\n", "utf-8")
    words = ["<UNK>", "HOT", "RICE", "TEA"]
    symbols = write_symbols(tmp_path / "words.txt", [*words, "#0", "<s>", "</s>"])
    done = cli("train", data, flag, tmp_path / "words.txt", "-o", tmp_path / "G.fst")
    assert done.status == 0 and "lacks" not in done.err
    start, states, stored = parse(tmp_path / "G.fst")
    assert not stored
    model = lmtools.train(["HOT TEA", "HOT MISO"], vocab=words)
    for sentence in "HOT <UNK>", "RICE TEA":
        assert log10_prob(start, states, symbols, sentence) == pytest.approx(model.score(sentence), abs=1e-4)


@pytest.mark.parametrize("flag", ["--symbols", "--vocab"])
def test_a_symbol_table_is_utf_8_beside_text_in_another_encoding(cli, tmp_path, flag):
    symbols = write_symbols(tmp_path / "words.txt", ["<unk>", "thé", "café", "#0"])
    flags = flag, tmp_path / "words.txt", "--encoding", "cp1252", "-o", tmp_path / "G.fst"
    assert cli("train", *flags, stdin="thé café".encode("cp1252")).status == 0
    found = log10_prob(*parse(tmp_path / "G.fst")[:2], symbols, "thé café")
    assert found == pytest.approx(lmtools.train(["thé café"]).score("thé café"), abs=1e-4)


@pytest.mark.parametrize("suffix", [".carpa", ".fst.txt"])
def test_no_arpa_file_is_written_under_the_name_of_another_kaldi_format(tmp_path, suffix):
    with pytest.raises(LmtoolsError, match=f"cannot be written as {suffix}"):
        lmtools.train(["hot tea"]).save(tmp_path / f"G{suffix}")
