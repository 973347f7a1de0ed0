import pytest

from lmtools.errors import FormatError
from lmtools.text.alphabet import read_alphabet


@pytest.mark.parametrize(
    ("content", "spellings", "blank"),
    [
        ('{"a": 2, "|": 1, "<pad>": 0, "<unk>": 3}', ["", " ", "a", ""], 0),
        ('{"eng": {"a": 0, "|": 1, "[PAD]": 2}}', ["a", " ", ""], 2),
        ('["", " ", "a"]', ["", " ", "a"], 0),
        ("# Each line is a label.\n \na\n'\n\n", [" ", "a", "'"], None),
        ("\ufeff<blk> 0\r\n▁a 2\r\nb 1\r\n#0 3\r\n", ["", "b", " a", ""], 0),
        ("| 94802\nE 51860\n", [" ", "E"], None),
        (
            '{"model": {"vocab": {"Ġa": 0, "ĠÃ©": 1}}, "added_tokens": [{"id": 2, "content": "<pad>"}]}',
            [" a", " é", ""],
            2,
        ),
    ],
)
def test_each_layout(tmp_path, content, spellings, blank):
    (tmp_path / "alphabet").write_bytes(content.encode())
    alphabet = read_alphabet(tmp_path / "alphabet")
    assert (list(alphabet.spellings), alphabet.blank) == (spellings, blank)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no letters"),
        ('{"a": 0', "JSON"),
        ('{"a": 0, "b": 2}', "indices"),
        ("a b c\n", "one token"),
        ('{"a": "b"}', "expected"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, content, cause):
    (tmp_path / "alphabet").write_text(content, "utf-8")
    with pytest.raises(FormatError, match=cause):
        read_alphabet(tmp_path / "alphabet")
