import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmtools.errors import LmtoolsError
from lmtools.speech.coverage import select_covering

PHONES = {"a": "p", "bb": "q r", "c": "r p p", "dd": "s", "e": "t q s"}


@pytest.fixture(scope="module")
def lexicon(tmp_path_factory):
    file = tmp_path_factory.mktemp("coverage") / "words.dict"
    file.write_text("".join(f"{word} {phones}\n" for word, phones in PHONES.items()), "utf-8")
    return file


def contexts(sentence, width):
    phones = " ".join(PHONES[word] for word in sentence.split()).split()
    return {tuple(phones[i : i + width]) for i in range(len(phones) - width + 1)}


sentences = st.lists(st.lists(st.sampled_from([*PHONES, "unknown"]), max_size=6).map(" ".join), max_size=15)


@given(sentences, st.sampled_from([("diphones", 2), ("triphones", 3)]))
def test_every_choice_adds_the_most(lexicon, text, unit):
    cover, width = unit
    text = [*text, "e c"]
    left = {line: contexts(line, width) for line in text if "unknown" not in line and contexts(line, width)}
    covered = set()
    for line in select_covering(text, lexicon=lexicon, count=99, cover=cover):
        if all(own <= covered for own in left.values()):
            covered = set()
        most = max(len(own - covered) for own in left.values())
        assert len(left[line] - covered) == most
        covered |= left.pop(line)
    assert not left


def test_lines_come_back_as_written_from_any_block(lexicon):
    text = ["a a a"] * 400_000 + ["<s> “E, C.” </s>", "e c dd bb a"]
    assert select_covering(text, lexicon=lexicon, count=1) == ["e c dd bb a"]
    assert select_covering(text, lexicon=lexicon, count=2, longest=4) == [text[-2], "a a a"]


def test_a_tie_goes_to_the_shorter_line(lexicon):
    assert select_covering(["a a a a", "a a"], lexicon=lexicon, count=1, cover="diphones") == ["a a"]


def test_text_that_the_lexicon_cannot_pronounce(lexicon):
    with pytest.raises(LmtoolsError, match="no sentence will do"):
        select_covering(["unknown words"], lexicon=lexicon, count=1)
