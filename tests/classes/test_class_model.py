import math
import pickle
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from lmtools.formats.output import ModelOutput
from tests.class_reference import ClassBackoff, class_lists
from tests.reference import arpa_text, corpora
from tests.texts import zipf_sentences

TRAVEL = ["fly to boston", "fly to new york now", "call alice", "call washington", "fly to CITY", "a new day"]
PLACES = {"CITY": ["boston", "new york", "washington", "san luis obispo"], "NAME": ["alice", "washington"]}

PALMKIT = """\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-1.0 <UNK>  0
-0.5 </s>  0
-1.0 <s>  -0.2
-0.6 N  -0.3
-0.6 V  -0.1

\\2-grams:
-0.2 <s> N
-0.25 N V

\\end\\
\\class\\
7
<UNK> <UNK> 0
</s> </s> 0
<s> <s> 0
N tea+N -0.3
N c+++N -0.4
V boils+V 0
N <UNK>+N -1
"""


@pytest.fixture(scope="module")
def travel():
    return lmtools.train(TRAVEL, classes=PLACES)


@settings(max_examples=60)
@given(corpora(), class_lists(), st.integers(1, 4), st.booleans(), st.data())
def test_a_sentence_scores_the_sum_over_its_readings(corpus, classes, order, reverse, data):
    model = lmtools.train(corpus, classes=classes, order=order, reverse=reverse)
    words = data.draw(st.lists(st.sampled_from([w for w in model.vocabulary if "s>" not in w]), max_size=5))
    expected = ClassBackoff.of(model).probability(words[::-1] if reverse else words, backward=reverse)
    assert model.score(words) == pytest.approx(math.log10(expected), abs=1e-4)


@pytest.mark.parametrize("context", ["", "fly to", "fly to new", "to san luis", "call washington", "zzq"])
def test_next_words_sum_to_one_and_agree_with_scores(travel, context):
    prob = travel.next_distribution(context)
    assert prob.sum() == pytest.approx(1, abs=1e-5)
    for word, p in travel.next(context, top=None):
        if word != "</s>":
            step = travel.score(f"{context} {word}", eos=False) - travel.score(context, eos=False)
            assert 10**step == pytest.approx(p, rel=1e-4)


def test_samples_follow_the_scores(travel):
    counts = Counter(travel.sample(20_000))
    not_empty = 1 - 10 ** travel.score("")
    for sentence in ["fly to san luis obispo", "fly to new york now", "call washington", "a new day"]:
        assert counts[sentence] == pytest.approx(20_000 * 10 ** travel.score(sentence) / not_empty, rel=0.15)
    assert not any("CITY" in sentence for sentence in counts)


def test_steps_add_up_to_the_score(travel):
    state, total = travel.begin(), 0
    for word in ["fly", "to", "san", "luis", "obispo", "now", "</s>"]:
        log10_prob, state = travel.step(state, word)
        total += log10_prob
    assert total == pytest.approx(travel.score("fly to san luis obispo now"), abs=1e-4)


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz", "m.lmb"])
@pytest.mark.parametrize(
    "options",
    [{"classes": PLACES}, {"classes": 3, "unk": "OOV", "vocab_size": 5}, {"classes": 3, "closed": True}],
)
def test_files_and_pickles_keep_the_model(tmp_path, name, options):
    model = lmtools.train(TRAVEL, **options)
    model.save(tmp_path / name)
    for copy in (lmtools.load(tmp_path / name), pickle.loads(pickle.dumps(lmtools.load(tmp_path / name)))):
        assert arpa_text(copy) == arpa_text(model)
        assert copy.vocabulary.unk_word == model.vocabulary.unk_word
        assert copy.score("fly zzq to new york") == model.score("fly zzq to new york")


def test_palmkit_unknown_words_keep_the_class_of_their_tag(tmp_path):
    (tmp_path / "m.arpa").write_text(PALMKIT, "utf-8")
    model = lmtools.load(tmp_path / "m.arpa")
    assert model.score("c+++N boils+V") == pytest.approx(-0.2 - 0.4 - 0.25 - 0.1 - 0.5)
    scores = list(model.full_scores("rice+N boils+V"))
    assert scores[:2] == [(pytest.approx(-1.2), 2, True), (pytest.approx(-0.25), 2, False)]
    assert "N <UNK>+N -1\n" in arpa_text(model)
    assert "N" not in model


def test_a_member_that_is_listed_twice_has_the_sum_of_its_shares(tmp_path):
    (tmp_path / "m.arpa").write_text(PALMKIT.replace("c+++N -0.4", "tea+N -0.4"), "utf-8")
    share = lmtools.load(tmp_path / "m.arpa").prob("<s> tea+N") / 10**-0.2
    assert share == pytest.approx(10**-0.3 + 10**-0.4, rel=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("N <UNK>+N -1\n", "", ":18: .*cut short"),
        ("\n7\n", "\n1000000000000000\n", ":18: "),
        ("V boils+V 0", "W boils+V 0", ":24: expected a class"),
        ("V boils+V 0", "V boils+V nan", ":24: "),
        ("V boils+V 0", "V boils+V 0.5", ":24: "),
        ("V boils+V 0", "V 0", ":24: "),
    ],
)
def test_a_damaged_class_section_is_refused(tmp_path, old, new, message):
    (tmp_path / "m.arpa").write_text(PALMKIT.replace(old, new), "utf-8")
    with pytest.raises(lmtools.FormatError, match=message):
        lmtools.load(tmp_path / "m.arpa")


@pytest.mark.parametrize("array", ["word", "class_id", "first", "log10_prob"])
def test_a_right_checksum_does_not_excuse_wrong_members(travel, tmp_path, array):
    wrong = replace(travel.members, **{array: getattr(travel.members, array) + 99})
    ModelOutput(tmp_path / "bad.lmb").write(replace(travel.stored(), members=wrong))
    with pytest.raises(lmtools.FormatError, match="a member of a class is wrong"):
        lmtools.load(tmp_path / "bad.lmb")


def test_commands_keep_a_class_model_one(cli, tmp_path):
    model, text = tmp_path / "m.arpa", "\n".join(zipf_sentences(300))
    assert cli("train", "--classes", 10, "-o", model, stdin=text).status == 0
    for command in (["prune", model, "--keep", 0.3], ["convert", model, "--order", 2]):
        smaller = cli(*command).out
        assert smaller.split("\\class\\")[1] == model.read_text("utf-8").split("\\class\\")[1]
        assert len(smaller) < len(model.read_text("utf-8"))
        assert cli("check", "-", stdin=smaller).status == 0
    for command in (["sample", model], ["next", model, "w1"], ["merge", model, model]):
        result = cli(*command)
        assert result.status == 0
        assert "w1" in result.out
        assert "<c0" not in result.out
