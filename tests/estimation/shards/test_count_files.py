import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from lmtools.training.count_writer import count
from tests import reference
from tests.reference import SMOOTHINGS, Backoff, assert_sound, corpora
from tests.texts import zipf_sentences


def parsed(text):
    return {tuple(line.split("\t")[0].split(" ")): float(line.split("\t")[1]) for line in text.splitlines()}


def test_count_agrees_with_a_dictionary(cli, shards_of):
    shards_of(2000)
    counts = parsed(cli("count", "--order", 4, stdin="\n".join(zipf_sentences(1000))).out)
    assert list(counts) == sorted(counts, key=lambda ngram: (len(ngram), ngram))
    assert counts == {
        **reference.count([line.split() for line in zipf_sentences(1000)], 4),
        ("<s>",): 1000,
        ("<unk>",): 0,
    }


@settings(max_examples=20)
@given(
    corpora(),
    corpora(),
    st.integers(1, 4),
    st.sampled_from(SMOOTHINGS),
    st.integers(0, 1),
    st.sampled_from([{}, {"vocab": ["a", "z"]}, {"vocab_size": 2}]),
    st.booleans(),
    st.booleans(),
)
def test_counts_give_the_model_of_their_texts(
    shards_of, saved, tmp_path, first, second, order, smoothing, cutoff, vocab, closed, reverse
):
    options = {"order": order, "smoothing": smoothing, "cutoffs": [cutoff] * (order - 1), **vocab}
    options |= {"closed": closed, "reverse": reverse, "jobs": 1}
    shards_of(None)
    whole = saved(lmtools.train(first + second * 3, **options))
    files = [tmp_path / "first", tmp_path / "second.gz"]
    count(first, files[0], order=4)
    count(second, files[1], order=order)
    shards_of(20)
    assert saved(lmtools.train(files, counts=True, weights=[1, 3], **options)) == whole
    assert (
        saved(lmtools.train(first + second, weights=[1] * len(first) + [3] * len(second), **options)) == whole
    )


def test_the_top_order_implies_the_others(cli):
    text = "\n".join(zipf_sentences(300))
    trigrams = [line for line in cli("count", stdin=text).out.splitlines() if line.count(" ") == 2]
    from_counts = cli("train", "--counts", "--smoothing", "kneser-ney", stdin="\n".join(trigrams[::-1]))
    assert from_counts.out == cli("train", "--smoothing", "kneser-ney", stdin=text).out


def test_fractional_weights_are_not_rounded():
    model = assert_sound(lmtools.train(["a b", "a c"], order=2, weights=[0.75, 0.25]))
    assert model.p("b", ("a",)) == pytest.approx(0.75 / 3, rel=1e-5)
    assert model.p("c", ("a",)) == pytest.approx(0.25 / 3, rel=1e-5)


def test_fractional_counts_survive_a_file(cli, tmp_path):
    (tmp_path / "a").write_text("a b\n" * 3, "utf-8")
    (tmp_path / "b").write_text("a b\na c\n", "utf-8")
    arguments = [tmp_path / "a", tmp_path / "b", "--weights", "0.1,0.005"]
    counts = cli("count", *arguments).out
    assert "a b\t0.305\n" in counts and "a c\t0.005\n" in counts
    assert cli("train", "--counts", stdin=counts).out == cli("train", *arguments).out
    refused = cli("train", "--counts", "--smoothing", "kneser-ney", stdin=counts)
    assert refused.status == 2 and "needs whole counts" in refused.err


def test_counts_past_2_to_the_32(cli):
    counts = "a b\t4294967295\n" * 3 + "a c\t4294967297\n"
    assert "a b\t12884901885\n" in (added := cli("count", "--counts", stdin=counts).out)
    assert "\na\t17179869182\n" in added
    model = Backoff.parse(cli("train", "--counts", "--cutoffs", "2000000000", stdin=counts).out)
    assert model.p("b", ("a",)) == pytest.approx(0.75, rel=1e-5)
    assert model.p("c", ("a",)) == pytest.approx(0.25, rel=1e-5)


def test_text_counts_past_2_to_the_32(tmp_path, shards_of):
    shards_of(1000)
    count(["a " * 5001], tmp_path / "counts", weights=[1_000_000])
    assert parsed((tmp_path / "counts").read_text("utf-8"))["a", "a"] == 5_000_000_000


def test_counts_as_other_tools_write_them(cli):
    clean = cli("train", "--counts", stdin="a b\t20\nb c\t1\n").out
    untidy = "\ufeffb  c 1.0\t\r\n\r\n\ta b\t2e1\r\nc a\t0\r\n</s> <s>\t4"
    assert cli("train", "--counts", stdin=untidy).out == clean


@pytest.mark.parametrize(
    "line", ["just text", "7", "a b\t-1", "a b\t1,234", "a b\tnan", "a b\t1e30", "a b\t1999\t5", "  3 a b"]
)
def test_a_wrong_line_is_named(cli, temp_dir, line):
    result = cli("train", "--counts", stdin=f"a\t1\n\n{line}\n")
    assert result.status == 1 and "standard input:3: " in result.err
    assert not list(temp_dir.iterdir())


@pytest.mark.parametrize("command", [["count"], ["train", "--counts"], ["train", "--weights", "2"]])
def test_no_input(cli, command):
    result = cli(*command, stdin="\n")
    assert result.status == 1 and "there are no" in result.err and not result.out


@pytest.mark.parametrize("weights", ["1,1", "-1", "0", "nan", "1e9"])
def test_wrong_weights(cli, weights):
    result = cli("train", "--weights", weights, stdin="a b")
    assert result.status == 2 and "as in --weights 3" in result.err
