"""What we write in KenLM's formats, read by us and by KenLM."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import lmtools
from lmtools.formats.kenlm.scorer import KenlmScorer
from lmtools.formats.options import WriteOptions
from lmtools.formats.output import ModelOutput
from tests.reference import arpa_text
from tests.texts import zipf_sentences

TEST = [*zipf_sentences(60, words=400, seed=0)[:30], *zipf_sentences(30, words=1200, seed=1)]
EXACT = [("m.bin", {}), ("m.trie", {}), ("m.trie", {"compress_pointers": True})]
QUANTISED = [("m.trie", {"bits": 8}), ("m.trie", {"bits": 2, "compress_pointers": False})]
SETTINGS = [
    {"order": 1},
    {"order": 2, "smoothing": "good-turing", "unk": "OOV", "vocab_size": 300},
    {"order": 3, "smoothing": "kneser-ney"},
    {"order": 4, "closed": True, "vocab_size": 200},
    {"order": 5, "smoothing": "kneser-ney", "cutoffs": [0, 1, 1, 1], "vocab_size": 250},
    {"order": 6, "smoothing": "absolute"},
]


@pytest.fixture(scope="module", params=SETTINGS, ids=lambda settings: f"order-{settings['order']}")
def model(request):
    return lmtools.train(zipf_sentences(1500, words=400), **request.param)


def token_scores(model):
    return np.array([row for line in TEST for row in model.full_scores(line)])


@pytest.mark.parametrize(("name", "options"), EXACT)
def test_the_whole_model_comes_back(tmp_path, model, name, options):
    model.save(tmp_path / name, **options)
    loaded = lmtools.load(tmp_path / name)
    assert token_scores(loaded) == pytest.approx(token_scores(model), abs=1e-5)
    assert loaded.counts == model.counts
    assert arpa_text(loaded) == arpa_text(model)


@pytest.mark.parametrize(("name", "options"), EXACT + QUANTISED)
def test_kenlm_gives_our_scores(tmp_path, model, name, options):
    kenlm = pytest.importorskip("kenlm")
    model.save(tmp_path / name, **options)
    ours, theirs = lmtools.load(tmp_path / name), kenlm.Model(str(tmp_path / name))
    assert token_scores(ours) == pytest.approx(token_scores(theirs), abs=1e-5)


@pytest.mark.parametrize(("name", "options"), [*EXACT, *QUANTISED, ("m.lmb", {})])
def test_the_size_is_known_beforehand(tmp_path, model, name, options):
    output = ModelOutput(tmp_path / name, options=WriteOptions(**options))
    model.save(output)
    size = (tmp_path / name).stat().st_size
    assert output.measure(model.stored()) == size


@pytest.mark.parametrize(("name", "options"), EXACT + QUANTISED)
def test_small_batches_in_a_temporary_file_give_the_same_bytes(tmp_path, model, name, options):
    model.save(tmp_path / name, **options)
    whole, stored = (tmp_path / name).read_bytes(), model.stored()
    stored.rows.batch_rows, stored.rows.temp_dir = 700, tmp_path
    ModelOutput(tmp_path / name, options=WriteOptions(**options)).write(stored)
    assert (tmp_path / name).read_bytes() == whole


@pytest.mark.parametrize(("name", "options"), EXACT + QUANTISED[:1])
def test_a_file_advances_as_its_table_does(tmp_path, model, name, options):
    model.save(tmp_path / name, **options)
    mapped, rng = lmtools.load(tmp_path / name), np.random.default_rng(0)
    if "bits" in options:  # Only the file has the rounded values.
        model = mapped.with_table(mapped.table)
    sentences = [[*line.split(), "</s>"] * 8 for line in TEST]
    states = [each.start_states(len(sentences)) for each in (model, mapped)]
    for position in range(12):
        words = model.word_ids([sentence[position] for sentence in sentences])
        words[rng.integers(len(words), size=2)] = -2, -3  # A new sentence, and a break in the history.
        (expected, states[0]), (found, states[1]) = (
            model.advance(states[0], words),
            mapped.advance(states[1], words),
        )
        assert np.array(found) == pytest.approx(np.array(expected), abs=1e-5)
        assert (
            len(np.unique(states[0], axis=0))
            == len(np.unique(states[1], axis=0))
            == len(np.unique(np.hstack(states), axis=0))
        )


@pytest.mark.parametrize(("name", "options"), EXACT + QUANTISED)
def test_kenlm_loads_a_file_with_a_large_record(tmp_path, model, name, options):
    kenlm = pytest.importorskip("kenlm")
    record = {**model.record, "note": np.random.default_rng(0).bytes(100_000).hex()}
    model.with_table(replace(model.table, record=record)).save(tmp_path / name, **options)
    ours = lmtools.load(tmp_path / name)
    assert ours.record == record
    assert token_scores(ours) == pytest.approx(token_scores(kenlm.Model(str(tmp_path / name))), abs=1e-5)


@pytest.mark.parametrize("name", ["m.bin", "m.trie"])
def test_single_steps_give_the_scores_of_whole_sentences(tmp_path, model, name):
    model.save(tmp_path / name)
    mapped = lmtools.load(tmp_path / name)
    for line in TEST:
        state = mapped.begin()
        for word, (expected, order, _) in zip([*line.split(), "</s>"], model.full_scores(line), strict=True):
            *found, state = mapped.full_step(state, word)
            assert found == pytest.approx([expected, order], abs=1e-5)


def test_words_that_a_trie_lacks_end_a_state(tmp_path):
    lmtools.train(TEST).save(tmp_path / "m.trie")
    mapped = lmtools.load(tmp_path / "m.trie")
    words = mapped.word_ids(["w1", "w2"])
    foreign = np.array([[2**31 - 1, 5, 0, 0], [-7, 5, 0, 0]], np.int32)
    assert np.array_equal(mapped.advance(foreign, words)[0], mapped.advance(0 * foreign, words)[0])


@pytest.mark.parametrize(("name", "options"), EXACT)
def test_a_file_is_scored_without_listing_its_ngrams(tmp_path, model, monkeypatch, name, options):
    monkeypatch.setattr(KenlmScorer, "table", None)
    model.save(tmp_path / name, **options)
    mapped = pickle.loads(pickle.dumps(lmtools.load(tmp_path / name)))
    text = zipf_sentences(2500, words=400, seed=2)  # This is longer than one part of a stream.
    assert mapped.score_batch(text).log10_prob == pytest.approx(model.score_batch(text).log10_prob, abs=1e-3)
    assert mapped.next_distribution("w1 w8") == pytest.approx(model.next_distribution("w1 w8"), rel=1e-4)


def test_quantising_comes_closer_than_bins_of_equal_counts(tmp_path):
    model = lmtools.train(zipf_sentences(5000, words=400), order=2, smoothing="kneser-ney")
    table, bigrams = model.table, model.table.trie.span(2)
    stream = model.word_ids(" ".join(model.sample(2000)).split())

    def error(other):
        difference = other.score_ids(stream).log10_prob - model.score_ids(stream).log10_prob
        return np.sqrt(np.mean(difference**2))

    def quantised(bits):
        model.save(tmp_path / "m.trie", bits=bits)
        return lmtools.load(tmp_path / "m.trie")

    binned = table.log10_prob.copy()
    for rows in np.array_split(bigrams.start + np.argsort(binned[bigrams]), 32):
        binned[rows] = binned[rows].mean()
    assert 0 < error(quantised(5)) < 0.8 * error(model.with_table(replace(table, log10_prob=binned)))
    assert error(quantised(16)) < 1e-4
