import json
import pickle

import pytest

import lmtools
from tests.reference import Backoff, assert_sound
from tests.texts import zipf_sentences


def test_is_the_weighted_sum():
    parts = [
        lmtools.train([text], vocab=list("abc"), order=order)
        for text, order in [("a b c", 3), ("c b b a", 2)]
    ]
    mixture, (first, second) = lmtools.mix(parts, weights=[3, 1]), map(Backoff.of, parts)
    expected = {
        word: 0.75 * first.p(word, ("a", "b")) + 0.25 * second.p(word, ("b",)) for word in first.words
    }
    assert dict(mixture.next("a b", None)) == pytest.approx(expected, rel=1e-5)
    assert pickle.loads(pickle.dumps(mixture)).score("a c") == mixture.score("a c")


def test_different_vocabularies_follow_the_rule_of_a_linear_merge():
    parts = [
        lmtools.train(["a b c"]),
        lmtools.train(["c d", "e c"], unk="<UNK>"),
        lmtools.train(["f a"], closed=True),
    ]
    mixture = lmtools.mix(parts, weights=[3, 2, 1])
    merged = assert_sound(lmtools.prune(mixture, keep=1))
    for *context, word in merged.prob.keys() - {("<s>",)}:
        after = dict(mixture.next(context, None, bos=False))
        assert after[word] == pytest.approx(merged.prob[(*context, word)], rel=1e-4)


def test_tuning_finds_the_likeliest_weights(cli, tmp_path):
    for seed in (0, 1):
        lmtools.train(zipf_sentences(1000, seed=seed)).save(tmp_path / f"{seed}.arpa")
    files, dev = [tmp_path / "0.arpa", tmp_path / "1.arpa"], tmp_path / "dev.txt"
    dev.write_text("\n".join(zipf_sentences(1300)[1000:] + zipf_sentences(1100, seed=1)[1000:]), "utf-8")
    result = cli("ppl", files[0], dev, "--mix", files[1], "--tune", dev, "--json")
    weight = float(result.err.split("--weights ")[1].split(",")[0])
    for nearby in (weight - 0.02, weight + 0.02):
        assert (
            lmtools.ppl(lmtools.mix(files, weights=[nearby, 1 - nearby]), dev).perplexity
            > json.loads(result.out)["perplexity"]
        )
