"""Workbooks are made and read back by openpyxl, which lmtools does not use."""

import datetime
import zipfile

import pytest

import lmtools
from lmtools.files import workbook_writer

openpyxl = pytest.importorskip("openpyxl")

ITEMS = [
    ["Experiment 2"],
    [],
    ["Item", "Sentence ", "Code", None, "Cloze", "Seen"],
    [1, "the “café” shut", "007", None, 0.25, datetime.datetime(2026, 3, 1, 14, 30)],
    [None, "=1+1 is <r>two</r>", "1-2", "note", None, True],
    [],
    [2, 1984, "12", None, -1, "<r><t>x</t></r>"],
]


@pytest.fixture(scope="module")
def model():
    return lmtools.train(["the café shut", "hot tea"])


@pytest.fixture
def stimuli(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "About"
    sheets = {
        "Key": [["Column", "Meaning"], ["Sentence", "What is read"]],
        "Items": ITEMS,
        "Old": [["Item", "Sentence"], [1, "a draft"]],
        "Fillers": [["sentence", "item", "List"], ["hot tea", 3, "b"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Items"]["B5"].data_type = "s"
    book["Items"].merge_cells("A1:C1")
    book["Items"].merge_cells("A4:A5")
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "stimuli.xlsx")
    return tmp_path / "stimuli.xlsx"


def rows_of(file):
    sheet = openpyxl.load_workbook(file).active
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)
    return [list(row) for row in sheet.values]


def test_each_visible_sheet_with_the_column_is_read_and_its_cells_keep_their_types(model, stimuli, tmp_path):
    lmtools.score(model, stimuli, tmp_path / "out.xlsx", field="Sentence")
    rows = rows_of(tmp_path / "out.xlsx")
    assert [row[:8] for row in rows] == [
        ["sheet", "Item", "Sentence", "Code", "4", "Cloze", "Seen", "List"],
        ["Items", *ITEMS[3], None],
        ["Items", 1, *ITEMS[4][1:], None],
        ["Items", *ITEMS[6], None],
        ["Fillers", 3, "hot tea", None, None, None, None, "b"],
    ]
    assert rows[-1][8] == pytest.approx(model.score("hot tea"), abs=1e-4)


def test_words_stay_text_in_a_table_of_surprisals(model, stimuli, tmp_path):
    lmtools.score(model, stimuli, tmp_path / "out.xlsx", field="Sentence", per="word")
    titles, *rows = rows_of(tmp_path / "out.xlsx")
    words = [row[titles.index("word")] for row in rows]
    assert words == ["the", "“café”", "shut", "=1+1", "is", "<r>two</r>", "1984", "hot", "tea"]
    assert all(isinstance(row[titles.index("surprisal")], int | float) for row in rows)


def test_a_missing_column_is_answered_with_the_titles_of_all_sheets(model, stimuli):
    with pytest.raises(lmtools.FormatError, match=r"no field 'text'.*'Sentence'.*'List'"):
        lmtools.score_table(model, stimuli)


def test_the_numbers_of_a_csv_file_become_numbers_but_codes_do_not(model, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c,d,text\n12,-0.5,007,12345678901234567,1984\n", "utf-8")
    lmtools.score(model, tmp_path / "a.csv", tmp_path / "out.xlsx")
    assert rows_of(tmp_path / "out.xlsx")[1][:5] == [12, -0.5, "007", "12345678901234567", "1984"]


def test_counts_come_back_from_a_workbook(cli, tmp_path):
    text = "=1+1 007 tea\n1984 tea\n"
    cli("count", "-o", tmp_path / "counts.xlsx", stdin=text)
    assert cli("count", "--counts", tmp_path / "counts.xlsx").out == cli("count", stdin=text).out


@pytest.mark.parametrize(("text", "limit"), [(["tea"] * 3, "3 rows"), (["tea " * 9000], "32,767 characters")])
def test_what_excel_cannot_hold_is_refused_and_not_cut(model, monkeypatch, tmp_path, text, limit):
    monkeypatch.setattr(workbook_writer, "MAX_ROWS", 3)
    with pytest.raises(lmtools.LmtoolsError, match=f"at most {limit}"):
        lmtools.score(model, text, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_spreadsheet_of_libreoffice_is_read(model, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("text", "hot tea"))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="One">{rows}</table:table>')
    assert lmtools.score_table(model, tmp_path / "a.ods")["text"] == ["hot tea"]
