import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidseq.datasets.cells import parse_seconds
from vidseq.datasets.table import read_table
from vidseq.datasets.textfile import read_json, read_text
from vidseq.errors import VidseqError

HEADER = ["path", "label"]
CELLS = st.text(st.sampled_from("ab 07,;|\t\"'\né犬б"), max_size=8).map(str.strip)


def cells(path):
    return [row for _, row in read_table(path, HEADER).select(*HEADER)]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(CELLS.filter(bool), CELLS).map(list), max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Study 3, first pass\r\n\r\n"]),
)
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, delimiter, encoding, title):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["Path", " LABEL"], *rows])
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    assert cells(path) == rows


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["café", "Größe", "niño", "l’été – “où”", "20 €"]),
        ("shift_jis", ["犬", "歩く", "表", "ジャンプ"]),
        ("utf-8", ["бег", "één", "猫", "20 €", "©®™", "😀"]),
        ("utf-16", ["café", "犬"]),
    ],
)
def test_short_files_are_decoded(write, encoding, words):
    for word in words:
        for text in (f"path,label\na.mp4,{word}\n", f"{word}\n" * 50, f'"{word}"', f'{{"a": "{word}"}}'):
            assert read_text(write({"t.csv": text.encode(encoding)}) / "t.csv") == text


def test_unquoted_tsv_keeps_its_quotation_marks(write):
    assert cells(write({"t.tsv": 'path\tlabel\na\t"Stop" sign\n'}) / "t.tsv") == [["a", '"Stop" sign']]


def test_workbook_cells_read_as_typed(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Title"], [], HEADER, [7, 2.0], ["b", datetime.time(1, 2)], ["c", datetime.time(0, 1, 2)]):
        sheet.append(row)
    sheet["A4"].number_format, sheet["B5"].number_format = "000", "h:mm"
    book.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [["007", "2"], ["b", "62"], ["c", "62"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "path,label\na,b\nc,d,e\n", "line 3: 3 cells"),
        ("t.csv", 'path,label\na,"b\nc,d\n', "line 2: the row cannot be read"),
        ("t.csv", "path,label,Label\na,b,c\n", "two columns"),
        ("t.csv", "", "is empty"),
        ("t.csv", b"\x00\x01\x81\xff" * 9, "not text"),
        ("t.jsonl", '{"path": "a"}\n\n{"path": \n', "line 3: not valid JSON"),
        ("t.xlsx", "path,label", "not a readable workbook"),
    ],
)
def test_bad_tables_are_named(write, name, content, message):
    with pytest.raises(VidseqError, match=f"{name}.*{message}"):
        cells(write({name: content}) / name)


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_json_is_refused(write, depth):
    with pytest.raises(VidseqError, match="nested"):
        read_json(write({"t.json": "[" * depth + "]" * depth}) / "t.json")


def test_times():
    assert {parse_seconds(text) for text in ("62.5", "62,5", "1:02.5", "00:01:02,500", "62.5 s")} == {62.5}
    assert parse_seconds("1,234", decimal_comma=True) == 1.234
    for text in ("1,234", "-1", "nan", "1:75", "soon"):
        with pytest.raises(ValueError, match=text):
            parse_seconds(text)


def test_rows_that_are_not_data_are_skipped(write):
    text = "sep=;\nStudy 3\npath;label\n# first day\na;b\n;\npath;label\nc;d\nTotal;\n"
    assert cells(write({"t.csv": text}) / "t.csv") == [["a", "b"], ["c", "d"]]
