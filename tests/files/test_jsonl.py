import json

import pytest

from lmtools.errors import FormatError
from lmtools.files.jsonl import format_json, parse_records
from lmtools.files.reading import read_lines


def read_records(file, field="text"):
    return parse_records(read_lines(file), str(file), field)


def test_records_keep_their_fields_and_line_numbers(tmp_path):
    file = tmp_path / "a.jsonl"
    file.write_bytes('\ufeff{"body": "緑茶", "id": 1}\r\n\r\n{"body": "a\\nb \\ud83d"}'.encode())
    records = list(read_records(file, "body"))
    assert [(record.line, record.text) for record in records] == [(1, "緑茶"), (3, "a\nb ?")]
    assert records[0].names == ("body", "id")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"', "not JSON Lines"),
        ("[" * 100_000, "not JSON Lines"),
        ('["a"]', "one object"),
        ('{"body": "a"}', "no field 'text'; the fields are 'body'"),
        ('{"text": null}', "not a string"),
    ],
    ids=range(5),
)
def test_a_bad_line_is_named(tmp_path, line, message):
    file = tmp_path / "a.jsonl"
    file.write_text('{"text": "fine"}\n' + line)
    with pytest.raises(FormatError, match=f"a.jsonl:2: .*{message}"):
        list(read_records(file))


def test_a_formatted_record_is_one_line_and_reads_back():
    fields = {"text": "茶\n\u2028\x85\ud83d"}
    line = format_json(fields)
    assert len(line.encode().decode().splitlines()) == 1
    assert json.loads(line) == fields


def test_fields_are_replaced_and_added_in_the_line_as_it_was_written():
    others = f'"n":{"9" * 5000} , "x" : 1.10e400,"in":{{"text":"\\u00e9\\/"}},"a\\"":[]'
    (record,) = parse_records([f' {{{others}, "t\\u0065xt" :"\\u00e9", "z":-0}} '], "a")
    assert record.with_fields({"text": "é"}) == record.source
    assert (
        record.with_fields({"new": 1, "text": "茶"}) == f'{{{others}, "t\\u0065xt" :"茶", "z":-0, "new": 1}}'
    )
