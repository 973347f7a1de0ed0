"""`train --tune`, `--ngrams` and `--size`."""

from functools import cache

import numpy as np
import pytest

import lmtools
from lmtools.training.holding_out import split_for_fitting
from tests.reference import assert_sound
from tests.texts import zipf_sentences

GENERAL, DOMAIN = zipf_sentences(4000, 400), zipf_sentences(3000, 500, seed=1)
TRAINING, DEV, TEST = GENERAL[:2000], GENERAL[2000:2500], GENERAL[2500:]


def perplexity(model, text=TEST):
    return lmtools.ppl(model, text).perplexity


@cache
def plain():
    return lmtools.train(TRAINING, smoothing="kneser-ney")


def written(path, sentences):
    path.write_text("\n".join(sentences), encoding="utf-8")
    return path


def test_it_beats_kneser_ney_with_no_more_ngrams():
    model = lmtools.train(TRAINING, tune=DEV)
    assert model.vocabulary.words == plain().vocabulary.words
    assert sum(model.counts) <= sum(plain().counts)
    assert perplexity(model) < 0.97 * perplexity(plain())
    assert "classes" in model.record["tuned"]


def test_it_beats_pruned_kneser_ney_at_equal_size():
    model = lmtools.train(TRAINING, tune=DEV, ngrams=2000)
    assert sum(model.counts[1:]) == 2000
    assert perplexity(model) < perplexity(lmtools.prune(plain(), ngrams=2000))


@pytest.mark.parametrize(
    "dev", [DEV[:1], DEV[:10], TRAINING[:300], TRAINING, TRAINING[:100] + DEV[:100], DEV[:2] * 500], ids=len
)
def test_a_tiny_or_trained_on_text_does_no_harm(dev):
    model = lmtools.train(TRAINING, tune=dev)
    assert model.vocabulary.words == plain().vocabulary.words
    assert perplexity(model) <= perplexity(plain())


def test_too_little_text_gives_plain_kneser_ney():
    model, text = lmtools.train(TRAINING[:5], tune=DEV[:2]), DEV[:50]
    assert perplexity(model, text) == perplexity(lmtools.train(TRAINING[:5], smoothing="kneser-ney"), text)


def test_the_input_that_is_like_the_dev_text_counts_most(cli, tmp_path):
    parts = {"general.txt": TRAINING, "empty.txt": [], "domain.txt": DOMAIN[:500]}
    files, output = [written(tmp_path / name, text) for name, text in parts.items()], tmp_path / "best.arpa"
    dev = written(tmp_path / "dev.txt", DOMAIN[500:1000])
    result = cli("train", *files, "--tune", dev, "--size", "150K", "-o", output)
    assert "input 3 (domain.txt) 0." in result.err
    assert 0.97 * 150 * 1024 < output.stat().st_size <= 150 * 1024
    pooled = lmtools.train(files, smoothing="kneser-ney")
    assert perplexity(output, DOMAIN[1000:]) < 0.8 * perplexity(pooled, DOMAIN[1000:])


@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"reverse": True},
        {"vocab_size": 20},
        {"vocab_size": 20, "closed": True},
        {"unk": "[unk]"},
    ],
)
def test_other_options_hold(options):
    text, options = zipf_sentences(400, 25), {"order": 2} | options
    model, reference = (lmtools.train(text[:300], tune=dev, **options) for dev in (text[300:], None))
    assert_sound(model)
    assert model.vocabulary.words == reference.vocabulary.words
    assert (model.order, model.is_backward) == (reference.order, reference.is_backward)


def test_raw_text_is_prepared_and_the_model_records_how():
    text = [f"{who}が{what}。" for who in ("猫", "犬", "鳥", "私") for what in ("寝る", "走る", "水を飲む")]
    model = lmtools.train(text * 20, tune=text, lang="ja")
    assert lmtools.ppl(model, ["猫が水を飲む。"]).oovs == 0


def test_without_tuning_the_usual_model_is_pruned():
    model, pruned = lmtools.train(TRAINING, ngrams=500), lmtools.prune(lmtools.train(TRAINING), ngrams=500)
    assert model.record["smoothing"] == "witten-bell"
    assert perplexity(model) == perplexity(pruned)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothing": "linear"}, "leave out --smoothing"),
        ({"classes": 5}, "leave out --classes"),
        ({"counts": True}, "leave out --counts"),
        ({"ngrams": 5, "size": "1M"}, "not both"),
        ({"ngrams": -1}, "--ngrams takes"),
    ],
)
def test_flags_that_disagree_are_named(options, message):
    with pytest.raises(lmtools.UsageError, match=message):
        lmtools.train(TRAINING, tune=DEV, **options)


@pytest.mark.parametrize("dev", [[], ["zzq qqz"]])
def test_a_dev_text_with_no_known_word_is_refused(dev):
    with pytest.raises(lmtools.FormatError, match="nothing to tune on"):
        lmtools.train(TRAINING, tune=dev)


def test_no_copy_of_a_long_held_out_sentence_is_trained_on():
    text = [f"line {number} has eight words in all here" for number in range(300)]
    split = split_for_fitting([sorted(text * 2)], ["a short dev text"], np.ones(1))
    assert split.taken and set(split.held_out).isdisjoint(split.inputs[0])
