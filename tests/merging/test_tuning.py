import re

import numpy as np
import pytest
from hypothesis import given, settings

import lmtools
from lmtools.merging.weight_fitting import OrderTerms, log_likelihood
from lmtools.runtime import memory
from tests.merging.test_merging import METHODS, models
from tests.reference import assert_sound, corpora
from tests.texts import zipf_sentences

FIRST, SECOND = zipf_sentences(4000, 300), zipf_sentences(4000, 400, seed=1)
TEST = FIRST[2500:] + SECOND[3500:]


def trained(**options):
    return [lmtools.train(text[:2000], **options) for text in (FIRST, SECOND)]


def perplexity(model, text=TEST):
    return lmtools.ppl(model, text).perplexity


@settings(max_examples=60)
@given(models("abc"), models("bcxy"), corpora("abcxz"), METHODS)
def test_any_tuned_merge_is_normalised(first, second, text, method):
    text = [*text, [first.vocabulary.words[-1]]]
    assert_sound(lmtools.merge([lmtools.prune(first, keep=0.7), second], tune=text, method=method))


def test_the_gradient_is_that_of_the_likelihood():
    rng = np.random.default_rng(0)
    orders = [
        OrderTerms(words, *(rng.random((2, 3, len(words)), np.float32) for _ in range(4)))
        for words in (np.arange(9), np.array([1, 2, 5, 7]), np.array([2, 7]))
    ]
    point, direction = rng.normal(size=(2, 3, 2, 3, 3))
    below, above = (log_likelihood(point + step * direction, orders)[0].sum() for step in (-0.01, 0.01))
    assert (log_likelihood(point, orders)[1] * direction).sum() == pytest.approx(
        (above - below) / 0.02, rel=1e-2
    )


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney", "good-turing"])
def test_a_hundred_sentences_beat_linear_tuned_on_the_test_itself(smoothing):
    parts = trained(smoothing=smoothing)
    model = lmtools.merge(parts, tune=FIRST[2000:2075] + SECOND[2000:2025])
    assert "by order and context" in model.record["merged"]
    assert perplexity(model) < perplexity(lmtools.merge(parts, method="linear", tune=TEST))
    assert perplexity(model) < perplexity(lmtools.merge(parts))


def test_a_few_words_do_not_earn_weights_by_context():
    assert "by order and context" not in lmtools.merge(trained(), tune=[TEST[0], TEST[-1]]).record["merged"]


def test_linear_weights_are_those_of_a_tuned_mixture():
    parts = trained(order=4)
    weights = lmtools.merge(parts, method="linear", tune=TEST).record["merged"].split()[-1]
    assert list(map(float, weights.split(","))) == pytest.approx(
        lmtools.mix(parts, tune=TEST).weights, abs=1e-3
    )


@pytest.mark.parametrize("reverse", [False, True])
def test_the_printed_settings_give_the_printed_perplexities(cli, tmp_path, reverse):
    files, output = [tmp_path / "a.arpa", tmp_path / "b.lmb"], tmp_path / "merged.arpa"
    for model, file in zip(trained(reverse=reverse), files, strict=True):
        model.save(file)
    result = cli("merge", *files, "--tune", "-", "-o", output, stdin="\n".join(TEST))
    *plain, (best, _) = re.findall(r"^ +([\d.]+)  (.*)", result.err, re.MULTILINE)
    assert perplexity(output) == pytest.approx(float(best), abs=0.01)
    assert len(plain) == 2
    for printed, flags in plain:
        assert cli("merge", *files, *flags.split(), "-o", output).status == 0
        assert perplexity(output) == pytest.approx(float(printed), abs=0.01)
    weight, tau = float(plain[1][1].split()[1].split(",")[0]), float(plain[1][1].split()[-1])
    for near, near_tau in [
        (weight - 0.1, tau),
        (weight + 0.1, tau),
        (weight, tau + 0.3),
        (weight, max(tau - 0.3, 0)),
    ]:
        assert perplexity(lmtools.merge(files, weights=[near, 1 - near], tau=near_tau)) > 0.997 * float(
            plain[1][0]
        )


def test_three_models_and_any_number_of_cores():
    parts = [*trained(), lmtools.train(zipf_sentences(100, seed=5), order=2)]
    one, two = (lmtools.merge(parts, tune=TEST[::10], jobs=jobs).table for jobs in (1, 2))
    assert np.array_equal(one.log10_prob, two.log10_prob)


def test_raw_text_is_segmented_as_the_models_were():
    parts = [lmtools.train([text], lang="ja") for text in ("猫が寝る。", "犬が走る。")]
    model = lmtools.merge(parts, tune=["猫が寝る。"] * 5)
    assert model.score("猫が寝る。") > model.score("犬が走る。") + 0.5


@pytest.mark.parametrize("text", [[], ["zzq qqz"]])
def test_text_with_no_known_word_is_refused(text):
    with pytest.raises(lmtools.FormatError, match="nothing to tune on"):
        lmtools.merge(trained(), tune=text)


@pytest.mark.parametrize("given_too", [{"weights": [1, 2]}, {"tau": 1}])
def test_tuning_takes_no_weights(given_too):
    with pytest.raises(lmtools.UsageError, match="--tune"):
        lmtools.merge(trained(), tune=TEST, **given_too)


def test_too_little_memory_is_refused(monkeypatch):
    parts = trained()
    monkeypatch.setattr(memory, "SMALL_BYTES", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 1000)
    with pytest.raises(lmtools.LmtoolsError, match="merging these models needs"):
        lmtools.merge(parts)


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney"])
def test_tuning_on_a_model_s_training_text_does_not_ruin_the_merge(smoothing, caplog):
    parts = [lmtools.train(FIRST[:2000]), lmtools.train(SECOND[:200], smoothing=smoothing)]
    model = lmtools.merge(parts, tune=SECOND[:200])
    assert "model 2 seems to have been trained on" in caplog.text
    assert perplexity(model, SECOND[3000:]) < 1.05 * perplexity(lmtools.merge(parts), SECOND[3000:])


def test_held_out_commands_that_were_all_seen_are_not_taken_for_training_text(caplog):
    commands = [f"turn {way} the {thing}" for way in ("on", "off") for thing in ("light", "fan", "radio")]
    lmtools.merge([lmtools.train(FIRST[:500]), lmtools.train(commands * 20)], tune=commands * 50)
    assert "trained on" not in caplog.text
