import copy
import os
import pickle

import numpy as np
import pytest

import lmtools
from tests.texts import zipf_sentences


def walk(module, file, words, bos):
    """A program for the kenlm module, of the kind that pyctcdecode is."""
    config = module.Config()
    config.load_method, config.show_progress = module.LoadMethod.LAZY, False
    config.arpa_complain = module.ARPALoadComplain.NONE
    model, state, rows, states = module.LanguageModel(os.fsencode(file), config), module.State(), [], []
    (model.BeginSentenceWrite if bos else model.NullContextWrite)(state)
    for word in words:
        after, same = module.State(), module.State()
        full = model.BaseFullScore(state, word, after)
        rows.append(
            (model.BaseScore(state, word, same), full.log_prob, full.ngram_length, full.oov, after == same)
        )
        states.append(state := copy.copy(after))
    facts = model.path, model.order, isinstance(model, module.Model), b"w1" in model
    return (
        rows,
        [states.index(state) for state in states],
        len(set(states)),
        min(states) <= states[0] <= max(states),
        facts,
    )


@pytest.mark.parametrize("bos", [False, True])
@pytest.mark.parametrize("name", ["m.arpa", "m.bin"])
def test_a_program_for_kenlm_gives_the_same(tmp_path, name, bos):
    kenlm = pytest.importorskip("kenlm")
    lmtools.train(zipf_sentences(500), order=4, cutoffs=[0, 1, 1]).save(tmp_path / name)
    words = [*" zzq ".join(zipf_sentences(30, seed=1)).split(), "</s>"]
    (rows, *rest), (expected, *their_rest) = (
        walk(module, tmp_path / name, words, bos) for module in (lmtools, kenlm)
    )
    assert rows == [pytest.approx(row, abs=1e-5) for row in expected]
    assert rest == their_rest


@pytest.mark.parametrize("name", ["m.lmb", "m.bin"])
def test_one_call_agrees_with_a_batch(tmp_path, name):
    lmtools.train(zipf_sentences(300)).save(tmp_path / name)
    model = lmtools.load(tmp_path / name)
    lines = [
        "",
        "w1",
        "a b c d e",
        "w1 </s> <s> w2 <unk>",
        "a <s> b <s> c",
        "w1 " * 5000,
        *zipf_sentences(20, seed=1),
    ]
    for bos, eos in [(True, True), (False, True), (True, False)]:
        expected = model.score_batch(lines, bos=bos, eos=eos)
        assert [model.score(line.encode(), bos, eos) for line in lines] == pytest.approx(
            list(expected.log10_prob)
        )
        rows = [list(model.full_scores(line, bos, eos)) for line in lines]
        assert rows == [list(lmtools.LanguageModel.full_scores(model, line, bos, eos)) for line in lines]
    assert pickle.loads(pickle.dumps(lmtools.mix([model, model]))).models[0].score("w1") == model.score("w1")


def test_states_work_on_every_kind_of_model():
    model = lmtools.mix([lmtools.train(["a b c"], classes={"X": ["a b", "a"]}), lmtools.train(["b c"])])
    empty, written, after = lmtools.State(), lmtools.State(), lmtools.State()
    model.NullContextWrite(written)
    assert empty == written
    assert model.BaseScore(empty, "a", after) + model.BaseScore(after, "b", after) == pytest.approx(
        model.score("a b", bos=False, eos=False), abs=1e-5
    )


def test_one_ngram_by_hand():
    model = lmtools.train(["a b"] * 5 + ["a c"], order=2)
    assert model.prob("a b") == model.prob(["c", "a", "b"]) == pytest.approx(5 / 8, rel=1e-5)
    assert model.log10_prob("<s> a") == pytest.approx(model.score("a", eos=False))
    assert model.log10_prob("zzq") == model.log10_prob("<unk>")
    with pytest.raises(lmtools.UsageError, match="needs a word"):
        model.prob("")


def test_a_model_says_what_it_is(tmp_path):
    lmtools.train(["a b"], order=2).save(tmp_path / "m.arpa")
    model = lmtools.load(tmp_path / "m.arpa")
    assert repr(model) == "<Model from 'm.arpa': order 2, 5 words, 8 n-grams>"
    assert repr(lmtools.Transparent(lmtools.mix([model, model]), ["um"])).count(f"0.5 * {model!r}") == 2


@pytest.mark.parametrize("ids", [[10**6], [-4], [2**32 + 1], [0.5], [[1]], ["a"]])
def test_ids_out_of_range_are_refused(ids):
    word = lmtools.train(["a b"])
    for model in (
        word,
        lmtools.train(["a b"], classes={"X": ["a b", "a"]}),
        lmtools.Transparent(word, ["um"]),
    ):
        for call in (
            model.score_ids,
            model.distribution,
            lambda ids, model=model: model.advance(model.start_states(), ids),
            lambda ids, model=model: model.draw([ids], np.random.default_rng(0)),
        ):
            with pytest.raises(lmtools.UsageError, match="ids"):
                call(ids)
        assert (
            model.score_ids([1, 2]).log10_prob.tolist()
            == model.score_ids(np.int32([1, 2])).log10_prob.tolist()
        )
        with pytest.raises(lmtools.UsageError, match="a state of this model for each word"):
            model.advance(model.start_states(2), [1])
        assert len(model.advance(model.start_states() + 2**30, [1])[1]) == 1
