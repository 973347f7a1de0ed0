import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmtools import FormatError, UsageError
from lmtools.classes.lists import read_class_list, write_class_list

WEIGHTED = [("CITY", "new york", 2.5), ("CITY", "boston", 1), ("DIGIT", "7", 3)]
PLAIN = [(name, text, None) for name, text, _ in WEIGHTED]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "classes").write_bytes(text.encode(encoding))
    return read_class_list(tmp_path / "classes")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CITY\tnew\xa0york\t2.5\nCITY\tboston\t1\nDIGIT\t7\t3", WEIGHTED),
        ('CITY, "new  york", 2.5\r\n\r\nCITY,boston,1,,\r\n,,\r\nDIGIT,7,300%\r\n', WEIGHTED),
        ("sep=;\nMy lists;;\nWeight;Word;Class\n2,5;new york;CITY\n1;boston;\n3;7;DIGIT\n", WEIGHTED),
        ("CITY,new york,2.5 \t\nCITY,boston,1\t\nDIGIT,7,3\t\n\x1a", WEIGHTED),
        ("# places\nCITY new york 2.5\nCITY boston 1\nDIGIT 7 3\n", WEIGHTED),
        ("CITY 2.5 new york\nCITY 1 boston\nDIGIT 3.0 7\n", WEIGHTED),
        ("CITY\t2.5\tnew york\nCITY\t1\tboston\nDIGIT\t3\t7\n", WEIGHTED),
        ("CITY new york\nCITY: boston\nDIGIT\t7\n", PLAIN),
        ("class member\nCITY new york\nCITY boston\nDIGIT 7\n", PLAIN),
        ("word\tclass\nnew york\tCITY\nboston\tCITY\n7\tDIGIT\n", PLAIN),
        ("tea\t1\nmilk\t1\n", [("1", "tea", None), ("1", "milk", None)]),
    ],
)
def test_a_list_reads_alike_however_it_is_saved(tmp_path, text, expected, encoding):
    assert read(tmp_path, text, encoding) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no classes"),
        ("class,member\n", "lists no classes"),
        ("boston\nparis\n", ":1: "),
        ("CITY,boston\nCITY,paris,rome\n", ":2: the weight 'rome'"),
        ("CITY,boston,0\nCITY,paris,1\n", ":1: .*positive"),
        ("CITY;boston;1,500\nCITY;paris;1\n", ":1: .*decimals or thousands"),
        ("CITY;boston;1.500\nCITY;paris;0,5\n", ":1: .*decimals or thousands"),
        ('CITY,"boston\nparis",1\nCITY,rome,1\n', ":1: a quoted cell"),
        ("CITY,boston\nCITY,rome\nCity,paris\n", ":3: is 'City' the class 'CITY'"),
        ("class,weight\nCITY,1\nCITY,2\n", ":1: .*titles"),
        ("PLACE boston\nPLACE area 51\n", ":2: is the number a weight"),
        ("CITY,NAME\nboston,alice\nparis,bob\n", "no class has two members"),
        ("new york\tCITY\nboston\tCITY\n", "are they swapped"),
        ("CITY,may\nNAME,may\n", "are they swapped"),
        ("CITY boston paris rome\n", "no class has two members"),
        ("CITY: boston, paris\nNAME: alice, bob\n", ":1: a class name is one word"),
        pytest.param("".join(f"C{n},w\nC{n},v{n}\n" for n in range(101)), "of 101 classes", id="crowd"),
        ("<s>,boston\n<s>,paris\n", "cannot name a class"),
        ("CITY,boston\nCITY,a </s> b\n", ":2: .*sentence marker"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, text)


def test_plain_rows_are_not_taken_for_titles(tmp_path):
    text = "a,b\na,c\ntype,word\ntype,d"
    assert [f"{name},{member}" for name, member, _ in read(tmp_path, text)] == text.split("\n")


def test_a_mapping_is_checked_too():
    assert read_class_list({"A": {"x  y": 2}, "B": "z"}) == [("A", "x y", 2), ("B", "z", None)]
    with pytest.raises(UsageError, match="positive"):
        read_class_list({"A": {"x": float("nan")}})


@given(
    st.lists(
        st.text("a1\"',;#=-", min_size=1, max_size=4) | st.sampled_from("\u3000\xa0"), min_size=1, unique=True
    )
)
def test_any_tokens_are_read_back_as_written(tmp_path_factory, words):
    file = tmp_path_factory.mktemp("lists") / "classes.tsv"
    write_class_list(file, {"<c1>": words})
    assert [entry.text for entry in read_class_list(file)] == words
