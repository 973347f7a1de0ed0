import pytest

from lmtools.errors import FormatError
from lmtools.speech.lexicon import read_lexicon


def lexicon(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return read_lexicon(folder / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sphinx.dict", ";;; note\nbi b i\neux 2 # French\n\nbi(2) B i\n"),
        ("lexiconp.txt", "bi 1.0 b i\nbi\t0.25\tB i\neux 1.0 2\n"),
        ("julius.dict", "bi [bi] b i\nbi {bi} B i\neux [eux] 2\n"),
        ("LEXICON.TBL", 'Orthography\tFrequency\tSAMPA\r\nbi\t12\tb "i\tB . i\r\neux\t3\t2\r\n'),
        ("joined.dict", "\ufeffbi b i\x00\n\ufeffbi B i\neux\xa02\n\x1a"),
        ("lexicon.tbl", "bi\t1.2E+03\tb i\tB i\neux\t3E+00\t2\n"),
        ("lexicon.tbl", "Word\tPronunciation\nbi\tb i\tB i\neux\t2\n"),
        ("lexicon.tbl", '"bi"\t"1,200"\t"b i"\t"B i"\n"eux"\t3.0\t"2"\n\x1a'),
        ("lexicon.tbl", "bi\t\tb i\tB i\t\neux\t\t2\n"),
    ],
)
def test_formats(tmp_path, name, text):
    assert lexicon(tmp_path, name, text).entries == {"bi": ["b i", "B i"], "eux": ["2"]}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.csv", "tea,T IY\nhot,HH AA T", "commas"), ("a.tbl", "Word\tSAMPA\tNote\nbi\tb i\tok", "'Note'")],
)
def test_columns_that_would_be_misread(tmp_path, name, text, cause):
    with pytest.raises(FormatError, match=cause):
        lexicon(tmp_path, name, text)


def test_an_exact_spelling_wins_over_another_case(tmp_path):
    words = lexicon(tmp_path, "a.dict", "US Y UW EH S\nus AH S\nDon't D OW N T\nmr. M IH S T ER\n")
    assert words.spoken_words("“Don’t, Mr. US-Us zzq!”") == ["Don't", "mr.", "US", "us", "zzq"]


@pytest.mark.parametrize(
    ("name", "text"), [("a.dict", "tea T IY\nrice\n"), ("a.tbl", "bi\t1\tb i\nbat 3 b a t\n")]
)
def test_a_word_without_phones(tmp_path, name, text):
    with pytest.raises(FormatError, match=f"{name}:2"):
        lexicon(tmp_path, name, text)


@pytest.mark.parametrize(
    "numbers", ["0.99 0.1 1.1 0.9 ", "1\t0.14\t1.0\t12.5\t", "0.99\t0.1\t1\t1\t", "1e-05 ", "1.0 ", "1\t"]
)
def test_probabilities_are_not_phones(tmp_path, numbers):
    (tmp_path / "mfa.dict").write_text(f"boil\t{numbers}B OY L\nÖl\t0.5 2: l\nöfter 9 f t 6\n", "utf-8")
    entries = read_lexicon(tmp_path / "mfa.dict").entries
    assert entries == {"boil": ["B OY L"], "Öl": ["2: l"], "öfter": ["9 f t 6"]}
