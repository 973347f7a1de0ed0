import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from lmtools.checking.checking import check, repair
from lmtools.table.totals import context_totals
from tests.reference import SMOOTHINGS, Backoff, arpa_text, assert_same, assert_sound, corpora
from tests.texts import zipf_sentences

NUMBER = r"-\d+\.\d+"
TWO_WORDS = "\\data\\\nngram 1=4\nngram 2=3\n\n\\1-grams:\n"
TWO_WORDS += "-99\t<s>\t0\n-0.5\t</s>\n-0.5\ta\t0\n-0.5\tb\t0\n\n\\2-grams:\n"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "model.arpa").write_text(text, "utf-8", newline="")
        return tmp_path / "model.arpa"

    return write


@pytest.fixture(scope="module")
def sound():
    return arpa_text(lmtools.train(zipf_sentences(40, 20)))


def hindered(path):
    return {name for obstacle in check(path).obstacles for name in obstacle.refused_by + obstacle.misread_by}


@given(corpora(), st.sampled_from(SMOOTHINGS), st.integers(1, 5), st.booleans())
def test_our_models_pass(corpus, smoothing, order, closed):
    model = lmtools.train(corpus, order=order, smoothing=smoothing, closed=closed)
    assert check(model).ok
    assert check(lmtools.prune(model, keep=0.5)).ok


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_four_decimals_pass(cli, file, smoothing):
    text = arpa_text(lmtools.train(zipf_sentences(2000, 30), order=5, smoothing=smoothing))
    result = cli("check", file(re.sub(NUMBER, lambda number: f"{float(number[0]):.4f}", text)))
    assert result.status == 0
    assert all(line.endswith(" ok") for line in result.out.splitlines())


def test_totals_are_the_sums_over_the_vocabulary(file, sound):
    text = re.sub(NUMBER, lambda number: f"{float(number[0]):.1f}", sound)
    plain = Backoff.parse(text)
    expected = [1 if "</s>" in h else sum(plain.p(word, h) for word in plain.words) for h in plain.contexts()]
    assert context_totals(lmtools.load(file(text)).table) == pytest.approx(expected, rel=1e-5)


def test_a_patched_sentence_end_is_found_and_mended(cli, file, tmp_path):
    path = file("\\data\\\nngram 1=4\n\n\\1-grams:\n0\t<s>\n0\t</s>\n-0.30103\ta\n-0.30103\tb\n\n\\end\\\n")
    result = cli("check", path)
    assert result.status == 1
    assert "the 1-grams sum to 2, not 1, as </s> has log probability 0" in result.out
    assert cli("check", path, "--repair", "-o", tmp_path / "mended.arpa").status == 0
    assert assert_sound(lmtools.load(tmp_path / "mended.arpa")).p("a") == pytest.approx(0.5 / 1.05, rel=1e-5)


def test_the_worst_context_is_named(file, sound):
    checkup = check(file(re.sub(rf"(\tw1 w2\t){NUMBER}", r"\g<1>1", sound)))
    assert "1 of" in checkup.failures[0]
    assert "'w1 w2'" in checkup.failures[0]
    assert_same(assert_sound(repair(checkup.model)), Backoff.parse(sound))


def test_holes_and_wrong_counts_fail_and_are_mended(cli, file, sound):
    path = file(re.sub(rf"{NUMBER}\tw1 </s>\n", "", sound))
    assert {subject for subject, faults in check(path).faults.items() if faults} >= {"holes", "counts"}
    assert cli("check", path, "--repair", "-o", path).status == 0
    assert cli("check", path, "--for", "kenlm", "--for", "julius").status == 0
    assert ("w1", "</s>") in assert_sound(lmtools.load(path)).prob


def test_a_token_stream_may_predict_its_start(file):
    rows = "-0.60206\t<s>\t0\n-0.60206\t</s>\t-99\n-0.30103\ta\t0\n\n\\2-grams:\n0\t</s> <s>\n"
    checkup = check(file(f"\\data\\\nngram 1=3\nngram 2=1\n\n\\1-grams:\n{rows}\n\\end\\\n"))
    assert checkup.ok
    assert "token stream" in checkup.notes["normalisation"]


@pytest.mark.parametrize(
    ("bigrams", "refused"),
    [("a a,a b,b a", False), ("b a,a a,a b", False), ("a b,a a,b a", True), ("a a,b a,a b", True)],
)
def test_julius_needs_each_context_s_rows_together_and_rising(file, bigrams, refused):
    path = file(TWO_WORDS + "".join(f"-0.5\t{bigram}\n" for bigram in bigrams.split(",")) + "\n\\end\\\n")
    assert hindered(path) == ({"Julius"} if refused else set())


def test_a_decoder_s_limits_fail_only_when_it_is_named(cli, file):
    path = file(arpa_text(lmtools.train(["a b c d e f g"], order=6, unk="[unk]")))
    assert hindered(path) == {"pocketsphinx", "KenLM", "Julius"}
    assert [cli("check", path, "--for", name).status for name in ("kaldi", "pocketsphinx", "htk")] == [
        0,
        1,
        2,
    ]
    assert cli("check", path, "--for", "pocketsphinx", "--repair", "-o", path).status == 1


def test_the_report_never_replaces_the_model(cli, file, sound):
    path = file(sound)
    assert cli("check", path, "-o", path).status == 2
    assert path.read_text("utf-8") == sound


def test_a_damaged_binary_fails(cli, tmp_path):
    lmtools.train(zipf_sentences(200)).save(path := tmp_path / "model.lmb")
    assert cli("check", path).status == 0
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)
    assert cli("check", path).status == cli("info", path, "--vocab").status == 1


def test_info(cli):
    text = arpa_text(lmtools.train(["b a", "猫"], order=2))
    assert cli("info", "--vocab", stdin=text).out.split() == ["</s>", "<s>", "<unk>", "a", "b", "猫"]
    facts = json.loads(cli("info", "--json", stdin=text).out)
    assert (facts["counts"], facts["unknown_word"], facts["classes"]) == ([6, 5], "<unk>", None)
    assert re.search(r"^smoothing +witten-bell$", cli("info", stdin=text).out, re.MULTILINE)


@pytest.mark.parametrize("name", ["mended.arpa", "mended.lmb"])
def test_class_models(cli, file, tmp_path, name):
    members = "\\class\\\n3\nN cat -0.30103\nN dog -0.30103\nV runs -1\n"
    path, mended = file(arpa_text(lmtools.train(["N V", "N"], closed=True)) + members), tmp_path / name
    result = cli("check", path)
    assert result.status == 1
    assert "those of 'V' sum to 0.1" in result.out
    assert "class model" in result.out
    assert cli("check", path, "--repair", "-o", mended).status == cli("check", mended).status == 0
    assert {"cat", "dog", "runs"} <= set(cli("info", mended, "--vocab").out.split())
    assert json.loads(cli("info", mended, "--json").out)["classes"] == 4


def test_the_rounding_of_a_quantised_file_is_reported_but_is_no_fault(cli, tmp_path):
    lmtools.train(zipf_sentences(400, 50)).save(tmp_path / "m.trie", bits=4)
    result = cli("check", tmp_path / "m.trie", "--for", "kenlm")
    assert result.status == 0
    assert re.fullmatch(r"normalisation +ok for a quantised file: .* sums to [\d.]+\nKenLM +ok\n", result.out)


def test_quantising_does_not_excuse_a_model_that_was_never_normalised(file, sound, tmp_path):
    without_backoffs = re.sub(rf"\t{NUMBER}\n", "\t0\n", sound)
    lmtools.load(file(without_backoffs)).save(tmp_path / "m.trie", bits=8)
    assert "do not sum to 1" in check(tmp_path / "m.trie").failures[0]
