import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lmtools
from tests.speech.ctc.spoken import LETTERS, every_text, misheard, spoken

TEXT = [
    "the cat sat on the mat",
    "the dog sat on the log",
    "a cat met a dog in new york",
    "don't pat the cat",
] * 3
TINY = ["a b", "ab a", "ba ab b", "aa b a", "b"]


@pytest.fixture(scope="module")
def model():
    return lmtools.train(TEXT)


@pytest.fixture(scope="module")
def decoder(model):
    return lmtools.Decoder(model, LETTERS)


@pytest.fixture
def files(tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.lmb")
    (tmp_path / "vocab.json").write_text(json.dumps({label: i for i, label in enumerate(LETTERS)}), "utf-8")
    np.savez("test.npz", u1=misheard("the cat sat", "the cot sat"), u2=spoken(""), u3=spoken("a dog"))
    return "decode", "m.lmb", "test.npz", "--alphabet", "vocab.json"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [None, {"X": ["a b", "a", "ab"], "Y": ["a", "ba"]}])
@pytest.mark.parametrize(
    ("labels", "spellings"),
    [
        (["<pad>", "|", "a", "b"], ["", " ", "a", "b"]),
        (["B", "<unk>", "A", " ", "<blank>"], ["B", "", "A", " ", ""]),
        (["▁a", "b", "ab", "▁"], [" a", "b", "ab", " ", ""]),
    ],
)
def test_a_beam_that_prunes_nothing_sums_over_all_alignments(labels, spellings, classes, seed):
    model = lmtools.train(TINY, order=1 + seed % 3, classes=classes)
    logits = np.random.default_rng(seed).normal(0, 2, (5, len(spellings)))
    expected = every_text(logits, spellings)
    found = (
        lmtools.Decoder(model, labels, alpha=0.6, beta=0.4, beam=100_000).decode(logits, nbest=10_000).nbest
    )
    assert {one.text: one.acoustic for one in found} == pytest.approx(expected, abs=1e-4)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    for text, score, acoustic, log10_prob in found:
        assert score == pytest.approx(acoustic + 0.6 * log10_prob * math.log(10) + 0.4 * len(text.split()))
        if all(word in model for word in text.lower().split()):
            assert log10_prob == pytest.approx(model.score(text.lower()), abs=1e-4)


def kenlm_file(folder):
    lmtools.train(TEXT).save(folder / "m.bin")
    return folder / "m.bin"


def pieces(first, later):
    return [
        " ".join(
            f"{first}{word[:2]} {later}{word[2:]}" if word[2:] else first + word for word in line.split()
        )
        for line in TEXT
    ]


MODELS = {
    "capitals": lambda _: lmtools.train([line.upper() for line in TEXT]),
    "both cases": lambda _: lmtools.train([line.capitalize() for line in TEXT]),
    "closed": lambda _: lmtools.train(TEXT, closed=True),
    "classes": lambda _: lmtools.train(TEXT, classes={"PET": ["cat", "dog"], "CITY": ["new york", "york"]}),
    "tags": lambda _: lmtools.train(
        [[f"{word}+T{len(word)}" for word in line.split()] for line in TEXT], classes="tags"
    ),
    "mixture": lambda _: lmtools.mix([lmtools.train(TEXT[:1]), lmtools.train(TEXT[1:])]),
    "transparent": lambda _: lmtools.Transparent(lmtools.train(TEXT), ["um"]),
    "sentencepiece": lambda _: lmtools.train(pieces("▁", ""), order=4),
    "wordpiece": lambda _: lmtools.train(pieces("", "##"), order=4),
    "characters": lambda _: lmtools.train([list(line.replace(" ", "▁")) for line in TEXT], order=5),
    "kenlm": kenlm_file,
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_mends_what_was_misheard(kind, tmp_path):
    model = MODELS[kind](tmp_path)
    logits = misheard("the cat sat on the mat", "the cot sad on tha mat")
    assert lmtools.Decoder(model, LETTERS, alpha=0, beta=0).decode(logits) == "THE COT SAD ON THA MAT"
    assert lmtools.Decoder(model, LETTERS).decode(logits) == "THE CAT SAT ON THE MAT"
    assert lmtools.Decoder(model, LETTERS).decode(spoken("the mod sat")) == "THE MOD SAT"
    labels = ["<pad>", "▁the", "▁c", "▁s", "at", "ot", "▁", *"abcdefghijklmnopqrstuvwxyz'"]
    assert (
        lmtools.Decoder(model, labels).decode(spoken(["▁the", "▁c", ("ot", "at"), "▁s", "a", "t"], labels))
        == "the cat sat"
    )


def test_a_model_in_nemos_encoding_is_read_as_the_pieces():
    labels = ["▁the", "▁c", "▁s", "at", "ot", "<pad>"]
    model = lmtools.train([[chr(100 + index) for index in (0, 1, 3, 2, 3)]] * 5 + [[chr(104)]])
    assert lmtools.Decoder(model, labels).decode(spoken(["▁the", "▁c", ("ot", "at")], labels)) == "the cat"


def test_text_without_spaces_is_cut_into_the_models_words():
    model, labels = lmtools.train(["今日 は 晴れ", "明日 は 雨"] * 3), ["<pad>", "|", *"今明日はわ晴れ雨雪"]
    decoder = lmtools.Decoder(model, labels)
    assert decoder.decode(spoken(["今", "日", ("わ", "は"), "晴", "れ"], labels)) == "今日は晴れ"
    assert decoder.decode(spoken(["今", "日", ("わ", "は"), "雪"], labels)) == "今日は雪"


def test_punctuation_is_written_but_not_spelt(model):
    labels = [*LETTERS, ","]
    assert (
        lmtools.Decoder(model, labels).decode(spoken([*"THE|C", ("O", "A"), *"T,|SAT"], labels))
        == "THE CAT, SAT"
    )


def test_a_rate_of_zero_keeps_to_the_vocabulary(model):
    logits = misheard("the dog sat", "the dug sat")
    logits[10, LETTERS.index("O")] = 5
    assert lmtools.Decoder(model, LETTERS, alpha=0.1).decode(logits) == "THE DUG SAT"
    assert lmtools.Decoder(model, LETTERS, alpha=0.1, oov_rate=0).decode(logits) == "THE DOG SAT"


def test_logits_and_probabilities_give_the_same(decoder):
    logits = misheard("the cat sat", "the cot sat")
    prob = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    expected = decoder.decode(logits, nbest=2).nbest
    masked = np.where(logits < -0.5, -np.inf, logits)
    for same in (
        prob,
        np.log(prob),
        logits + np.arange(len(logits))[:, None],
        logits[None],
        logits.tolist(),
        masked,
        np.pad(prob, [(0, 9), (0, 0)]),
        np.pad(logits, [(0, 9), (0, 0)], constant_values=-100),
    ):
        assert decoder.decode(same, nbest=2).nbest == [pytest.approx(one, abs=1e-3) for one in expected]


class Tensor:
    """As much of torch's as is used. Its `size` is a method, and numpy cannot read it directly."""

    def __init__(self, array):
        self.shape, self.size, self.float = array.shape, lambda: array.shape, lambda: array
        self.detach = self.cpu = lambda: self


def test_tensors_are_decoded_and_tuned_on(model):
    decoder, tensors = lmtools.Decoder(model, LETTERS), {"u": Tensor(spoken("a dog"))}
    assert decoder.tune(tensors, {"u": "a dog"}).alpha == 0.8
    assert dict(decoder.decode_all(tensors)) == {"u": "A DOG"}


def test_the_blank_of_an_alphabet_that_omits_it(model):
    logits = spoken("a dog")
    assert lmtools.Decoder(model, LETTERS[1:], blank=0).decode(logits) == "A DOG"
    assert lmtools.Decoder(model, LETTERS[1:]).decode(np.roll(logits, -1, axis=1)) == "A DOG"


def test_a_blank_that_the_alphabet_does_not_name(model):
    logits = spoken([*"A|DOG", *["<pad>"] * 30])
    assert lmtools.Decoder(model, ["-", *LETTERS[1:]]).decode(logits) == "A DOG"
    assert lmtools.Decoder(model, ["<s>", *LETTERS[1:]], blank=0).decode(logits) == "A DOG"
    with pytest.raises(lmtools.FormatError, match="--blank 0"):
        lmtools.Decoder(model, LETTERS[1:]).decode(logits)


def test_hot_words_and_phrases(model):
    logits, decoder = (
        misheard("a cat met zog in old york", "a cat met dog in new york"),
        lmtools.Decoder(model, LETTERS),
    )
    plain = decoder.decode(logits, nbest=1)
    assert plain == "A CAT MET DOG IN NEW YORK"
    decoder.set_hotwords(["Zog", "old york"], 30)
    assert decoder.decode(logits) == "A CAT MET ZOG IN OLD YORK"
    decoder.set_hotwords(["dogs", "og", "new yorker", "cat met cat"], 3)
    assert decoder.decode(logits, nbest=1).nbest[0] == pytest.approx(plain.nbest[0], abs=1e-3)
    with pytest.raises(lmtools.UsageError, match=r"cannot spell.*R2D2"):
        decoder.set_hotwords(["R2D2"])


def test_times_and_confidences(decoder):
    words = decoder.decode(misheard("the cat sat on the mat", "the cat sat on the cat"), times=True).words
    assert [word[:3] for word in words[:3]] == [("THE", 0, 5), ("CAT", 8, 13), ("SAT", 16, 21)]
    assert words[-1].confidence < 0.9 < min(word.confidence for word in words[:-1]) <= 1


def test_rivals_that_left_the_beam_are_in_the_nbest_list(decoder):
    logits = misheard(
        "the cat sat on the mat the dog sat on the log", "the mat sat on the mat the dog sat on the log"
    )
    found = decoder.decode(logits, nbest=5).nbest
    assert [one.text[:7] for one in found[:2]] == ["THE CAT", "THE MAT"]
    for one in found[:2]:
        assert one.log10_prob == pytest.approx(decoder.model.score(one.text.lower()), abs=1e-3)
    assert found[1].acoustic - found[0].acoustic == pytest.approx(1, abs=0.01)


def noisy_set(count):
    return {f"u{seed}": spoken(TEXT[seed % 4], seed=seed, noise=4.5) for seed in range(count)}


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stream_gives_the_result_of_the_whole(decoder, size):
    logits, stream = np.vstack(list(noisy_set(6).values())), decoder.stream()
    assert stream.text == ""
    for start in range(0, len(logits), size):
        stream.feed(logits[start : start + size])
        so_far = stream.text
    found, whole = stream.finish(nbest=5, times=True), decoder.decode(logits, nbest=5, times=True)
    assert (found, found.words, so_far[:20]) == (whole, whole.words, whole[:20])
    assert found.nbest == [pytest.approx(one) for one in whole.nbest]
    assert pickle.loads(pickle.dumps(found)).words == found.words
    with pytest.raises(lmtools.UsageError, match="finished"):
        stream.feed(logits)


def test_results_do_not_depend_on_jobs_or_on_the_other_utterances(model, decoder):
    arrays = noisy_set(500)
    one, three = (lmtools.decode(model, arrays, LETTERS, nbest=2, jobs=jobs) for jobs in (1, 3))
    with ThreadPoolExecutor(2) as pool:
        alone = list(pool.map(lambda logits: decoder.decode(logits, nbest=2).nbest, arrays.values()))
    assert [text.nbest for text in one.values()] == [text.nbest for text in three.values()] == alone
    assert list(one) == list(arrays)


def test_a_long_array_is_decoded_as_well_as_its_parts(decoder):
    logits = np.tile(misheard("the cat sat on the mat ", "the cot sad on tha mat "), (1500, 1))
    assert decoder.decode(logits).split() == ["THE", "CAT", "SAT", "ON", "THE", "MAT"] * 1500


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda logits: logits[:, 1:], "28 values, but the alphabet has 29"),
        (lambda logits: logits.T, "transpose"),
        (lambda logits: np.log(np.random.default_rng(0).dirichlet(np.ones(29), 29)).T, "transpose"),
        (lambda logits: np.where(np.arange(len(logits))[:, None] == 3, np.nan, logits), "frame 3 holds NaN"),
        (lambda logits: np.where(logits > 13, np.inf, logits), "frame 0 holds NaN or infinity"),
        (lambda logits: np.stack([logits, logits]), r"shape is \(2, 10, 29\)"),
        (lambda logits: logits.argmax(axis=1), "shape is"),
        (lambda logits: [*logits.tolist(), [0.0]], "frames differ in length"),
        (lambda logits: np.array(["a"]), "not an array of numbers"),
    ],
)
def test_a_wrong_array_is_named(model, spoil, message):
    with pytest.raises(lmtools.FormatError, match=f"u1: .*{message}"):
        lmtools.decode(model, {"u1": spoil(spoken("a dog"))}, LETTERS)
    with pytest.raises(lmtools.FormatError, match=f"the array: .*{message}"):
        lmtools.Decoder(model, LETTERS).decode(spoil(spoken("a dog")))


def test_a_wrong_model_is_named():
    with pytest.raises(lmtools.LmtoolsError, match=r"cannot spell.*чай"):
        lmtools.Decoder(lmtools.train(["чай чай горячий чай ok"]), LETTERS)
    with pytest.raises(lmtools.LmtoolsError, match="backward"):
        lmtools.Decoder(lmtools.train(TEXT, reverse=True), LETTERS)


def test_the_command(cli, files, tmp_path):
    assert cli(*files).out == "u1 THE CAT SAT\nu2\nu3 A DOG\n"
    assert cli(*files[:2], "-", *files[3:], stdin=(tmp_path / "test.npz").read_bytes()).out == cli(*files).out
    assert cli(*files, "--ctm").out.splitlines()[0] == "u1 1 0.000 0.100 THE 1.000"
    (tmp_path / "hot.txt").write_text("\ufeffcot\t30\r\n\r\nzog\r\n", "utf-8")
    assert cli(*files, "--hotwords", "hot.txt").out.startswith("u1 THE COT SAT")
    assert cli("rescore", "m.lmb", stdin=cli(*files, "--nbest", 5).out).out == cli(*files).out
    assert "also an input" in cli(*files, "-o", "test.npz").err
    assert "no .npz" in cli(*files[:2], "vocab.json", *files[3:]).err
    (tmp_path / "cut.npz").write_bytes((tmp_path / "test.npz").read_bytes()[:2000])
    assert "cut.npz: cannot read" in cli(*files[:2], "cut.npz", *files[3:]).err


def test_tuning_lowers_the_errors_and_prints_flags_that_repeat_it(cli, files, tmp_path):
    arrays = {name: logits * 12 for name, logits in noisy_set(40).items()}
    truth = {name: TEXT[index % 4] for index, name in enumerate(arrays)}
    np.savez("test.npz", **arrays)
    (tmp_path / "dev.text").write_text("".join(f"{name} {text}\n" for name, text in truth.items()), "utf-8")
    tuned = cli(*files, "--tune", "test.npz", "--transcripts", "dev.text")
    assert cli(*files, *tuned.err.split("tuned: ")[1].split()[:6]).out == tuned.out

    def errors(out):
        return lmtools.wer(truth, dict(line.partition(" ")[::2] for line in out.splitlines())).errors

    assert errors(tuned.out) < 0.8 * errors(cli(*files).out)
    assert "--beta 1.5 " in cli(*files, "--tune", "test.npz", "--transcripts", "dev.text", "--beta", 1.5).err


def test_a_curve_of_word_error_from_logits(cli, files, tmp_path):
    (tmp_path / "test.text").write_text("u1 the cat sat\nu2\nu3 a dog\n", "utf-8")
    flags = (
        "--logits",
        "test.npz",
        *files[3:],
        "--transcripts",
        "test.text",
        "--keep",
        1,
        "--method",
        "stolcke",
    )
    for weights, rate in [((), "0.00%"), (("--alpha", 0, "--beta", 0), "20.00%")]:
        rows = cli("curve", "m.lmb", *flags, *weights, stdin="the cat sat").out.splitlines()
        assert [row.split("\t")[-1] for row in rows] == ["word_error", rate, rate]


def test_a_curve_counts_characters_in_a_script_without_spaces(tmp_path):
    (tmp_path / "text").write_text("u 今日は雨\n", "utf-8")
    labels, text = ["<pad>", *"今日は雨雪"], ["今日 は 雨"]
    speech = {
        "logits": {"u": spoken([*"今日は雪"], labels)},
        "alphabet": labels,
        "transcripts": tmp_path / "text",
    }
    assert lmtools.curve(lmtools.train(text), text, keep=[], **speech)[0].word_error == 1 / 4
