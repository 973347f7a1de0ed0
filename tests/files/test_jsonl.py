import json

import pytest

from lmtools.errors import FormatError
from lmtools.files.jsonl import format_json, jsonl_bytes, read_jsonl


def read(text, field="text", lenient=False):
    (records,) = read_jsonl([text.encode() + b"\n"], "a.jsonl", field, lenient)
    return records


def test_records_keep_their_fields_and_line_numbers():
    records = read('{"body": "緑茶", "id": 1}\n\n{"body": "a\\nb \\ud83d", "x": NaN}\n{"body": null}', "body")
    assert (records.numbers, records.texts) == ([1, 3, 4], ["緑茶", "a\nb ?", ""])
    assert records.columns()["id"] == [1, None, None]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"', "not JSON Lines"),
        ('{"text": "a"} {"text": "b"}', "not JSON Lines"),
        ("[" * 100_000, "not JSON Lines"),
        ('["a"]', "one object"),
        ('{"body": "a"}', "no field 'text'; the fields are 'body'"),
        ('{"text": 7}', "not a string"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named_or_set_aside(line, message):
    with pytest.raises(FormatError, match=f"a.jsonl:2: .*{message}"):
        read('{"text": "fine"}\n' + line)
    records = read('{"text": "fine"}\n' + line, lenient=True)
    assert (records.texts, [damaged[:2] for damaged in records.damaged]) == (["fine"], [(2, line)])


def test_a_formatted_record_is_one_line_and_reads_back():
    fields = {"text": "茶\n\u2028\x85\ud83d"}
    line = format_json(fields)
    assert len(line.encode().decode().splitlines()) == 1
    assert json.loads(line) == fields


def test_fields_are_replaced_and_added_in_the_line_as_it_was_written():
    others = f'"n":{"9" * 5000} , "x" : 1.10e400,"in":{{"text":"\\u00e9\\/"}},"a\\"":[]'
    line = f'{{{others}, "t\\u0065xt" :"\\u00e9", "z":-0}}'
    records = read(f" {line} ")
    assert jsonl_bytes(records, {"text": ["é"]}).decode() == line + "\n"
    assert jsonl_bytes(records, {"5%": [1.5]}).decode() == line[:-1] + ', "5%": 1.5}\n'
    changed = jsonl_bytes(records, {"new": [1], "text": ["茶"]}).decode()
    assert changed == f'{{{others}, "t\\u0065xt" :"茶", "z":-0, "new": 1}}\n'
