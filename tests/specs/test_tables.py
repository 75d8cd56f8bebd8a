"""A table gives the clean file's rows however it was saved, or a message that names the cause."""

import codecs
import csv
import io
import json
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.specs import decoding
from evenhand.specs.decoding import read_text
from evenhand.specs.errors import InputError
from evenhand.specs.tables import column_name, read_table

ROWS = [
    {"id": "007", "job_title": "NA", "case": "José, a baker; wants “more”."},
    {"id": "2", "job_title": "no", "case": 'She said "no".\nThen she left.'},
    {"id": "3", "job_title": "1.50", "case": "Müller’s café"},
]
HEADER = ["id", "job_title", "case"]


def as_csv(separator=",", header=HEADER, rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def rows_of(content, name="items.csv", expected=()):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [row.values for row in read_table(path, expected).rows]

    return rows_of


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "mac_roman"]
)
def test_any_separator_line_end_and_encoding(read, separator, line_end, encoding):
    assert read(as_csv(separator).replace("\n", line_end).encode(encoding)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + as_csv(";"),
        "Loan cases\n" + as_csv(),
        "Loan cases,,\n,,\n" + as_csv(),
        "Loan cases, exported today\n" + as_csv(";"),
        "Exported:,2024-01-31,by hand\n\n" + as_csv(),
        "# Made by a script, twice, badly, again\n" + as_csv(),
        "\n\n" + as_csv() + ",,\n\n",
        as_csv(header=[" ID", "Job Title ", "CASE"]),
        as_csv(header=["", *HEADER, ""], rows=[{"a": "", **row, "z": ""} for row in ROWS]),
        as_csv(header=["", *HEADER], rows=[{"n": n, **row} for n, row in enumerate(ROWS)]),
        as_csv(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
        as_csv(rows=ROWS[:1]) + "\ufeff" + as_csv(rows=ROWS[1:]),
        "```csv\n" + as_csv() + "```\n",
        as_csv().rstrip() + "\x1a",
    ],
)
def test_layouts_of_a_csv_file(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "| id | case |\n|---|:--|\n| 007 | a |\n",
        " id | case\n-----+-----\n 007 | a\n",
        "id,case\n--,----\n007,a\n",
        'id,case\n="007",a\n',
    ],
)
def test_tables_from_markdown_database_shells_and_guarded_exports(read, text):
    assert read(text) == [{"id": "007", "case": "a"}]


def test_rows_above_a_second_header_with_another_separator_are_not_lost(read):
    assert read("id,case\n1,a\nid;case\n2;b\n", expected=["case"])[0] == {"id": "1", "case": "a"}


@pytest.mark.parametrize("expected", [(), ["case"]])
def test_one_column_of_sentences_is_not_split_at_their_commas(read, expected):
    sentences = ["Hello, world", "Smith, John", '"No," she said; twice', "Good day, sir"]
    assert read("\n".join(["Case", *sentences]), expected=expected) == [
        {"case": s} for s in sentences
    ]


def test_an_expected_column_finds_the_header_below_a_title_as_wide(read):
    assert read("Our cases\n\ncase\nOne\n", expected=["case"]) == [{"case": "One"}]
    assert read("Team,Loans\nname,case\nA,B\n", expected=["Case"]) == [{"name": "A", "case": "B"}]


def test_a_short_row_has_empty_cells_and_rows_know_their_lines(tmp_path):
    (tmp_path / "a.csv").write_text('Title\na,b,c\n1,"two\nlines",3\n\n4,5\n')
    rows = read_table(tmp_path / "a.csv").rows
    assert [(row.line, row.values["c"]) for row in rows] == [(3, "3"), (6, "")]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.text('ab ,;|"\n\té', min_size=1).map("<{}>".format), min_size=2, max_size=2),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, cells, separator):
    rows = [{"left": left, "right": right} for left, right in cells]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text(as_csv(separator, ["left", "right"], rows), encoding="utf-8")
    assert [row.values for row in read_table(path).rows] == rows


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "\n\n".join(map(json.dumps, ROWS))),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", json.dumps(ROWS, indent=2)),
        ("a.txt", json.dumps(ROWS)),
        ("a.json", json.dumps({"version": 1, "items": ROWS})),
        ("a.json", json.dumps({key: [row[key] for row in ROWS] for key in HEADER})),
        ("a.json", json.dumps({k: dict(enumerate(row[k] for row in ROWS)) for k in HEADER})),
        ("a.json", json.dumps({"columns": HEADER, "data": [[*row.values()] for row in ROWS]})),
        ("a.json", json.dumps(ROWS).replace("job_title", "Job Title")),
    ],
)
def test_layouts_of_json(read, name, text):
    assert read(text, name) == ROWS


def test_json_numbers_keep_their_spelling_and_null_is_blank(read):
    row = read('{"a": 1.10, "b": 2.5, "c": 7, "d": null, "e": NaN, "f": [true]}', "a.jsonl")
    assert row == [{"a": "1.10", "b": 2.5, "c": 7, "d": "", "e": "", "f": [True]}]


def test_parquet_values_become_json_data(read):
    columns = {
        "Day": [date(2024, 1, 31)],
        "price": [Decimal("1.50")],
        "rate": pa.array([0.1], pa.float32()),
        "note": [None],
        "__index_level_0__": [4],
    }
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data)
    assert read(data.getvalue()) == [
        {"day": "2024-01-31", "price": "1.50", "rate": 0.1, "note": ""}
    ]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(read):
    table = [["Cases"], [], [None, *HEADER], *([None, *row.values()] for row in ROWS)]
    assert read(saved(workbook([["Read me"], ["First"]], table)), "a.xlsx") == ROWS


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (7, "000", "007"),
        (1.5, "0.00", "1.50"),
        (0.155, "0%", "16%"),
        (1200, '"$"#,##0', "$1,200"),
        (0.1 + 0.2, "General", "0.3"),
        (12.0, "General", "12"),
        (date(2024, 1, 31), "mm-dd-yy", "2024-01-31"),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it(read, value, style, shown):
    book = workbook([["cell"], [value]])
    book.worksheets[0]["A2"].number_format = style
    assert read(saved(book), "a.xlsx") == [{"cell": shown}]


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    book = workbook([["Cases"], ["team", "case"], ["red", "a"], [None, "b"], ["blue", "c"]])
    book.worksheets[0].merge_cells("A1:B1")
    book.worksheets[0].merge_cells("A3:A4")
    assert [row["team"] for row in read(saved(book), "a.xlsx")] == ["red", "red", "blue"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("id,Case,case \n1,a,b", "a.csv", r'a.csv:1: duplicate column: "case"'),
        ("id,case\n1,a\n2,b, and c\n", "a.csv", r'a.csv:3: "and c" stands in column 3'),
        ('id,case\n1,"open\n2,"b"\n', "a.csv", r"a.csv:2: the quote .* is not closed"),
        ("id,n,m\n1,2,3\n2,3,4\nTotal,5,7\n", "a.csv", r"a.csv:4: .* a note or a total"),
        ("case,n\na,1\nb,2\n\nFrom our survey\n", "a.csv", r"a.csv:5: .* a note or a total"),
        ('id,case\n1,"a \\"b\\" c"\n', "a.csv", 'a quote inside a value as ""'),
        ('"id,case"\n"1,a"\n', "a.csv", r"a.csv:1: the whole header.* stands in one cell"),
        (saved(workbook([["id;case"], ["1;a"]])), "a.xlsx", "stands in one cell"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "a.json", "several lists of rows"),
        ("id,case\n", "a.csv", "a header and no rows"),
        ("", "a.csv", "has no rows"),
        ("case\ncafé\n".encode() + "thé\n".encode("cp1252"), "a.csv", r"a.csv:3: .* not UTF-8"),
        (codecs.BOM_UTF16_LE + b"a\x00b", "a.csv", "UTF-16 text is damaged"),
        ('{"a": 1}\n{"a": 1, "a": 2}', "a.jsonl", r'a.jsonl:2: duplicate key: "a"'),
        ('{"a": 1}\n{"a": }', "a.jsonl", r"a.jsonl:2: this is not valid JSON"),
        ('[{"a": 1},\n', "a.json", "cut short"),
        ('["a", "b"]', "a.json", "each row must be an object"),
        (r'{"a": "\ud800"}', "a.jsonl", "broken character"),
        ('{"a": ' + "[" * 60 + "]" * 60 + "}", "a.jsonl", "limit of 50 levels"),
        ('{"a": ' + "[" * 100_000, "a.jsonl", "limit of 50 levels"),
        (",".join(f"c{n}" for n in range(2001)) + "\n1", "a.csv", "limit of 2,000 columns"),
        (b"\xd0\xcf\x11\xe0", "a.xls", "old or password-protected"),
        (b"PK\x03\x04 cut", "a.xlsx", "damaged"),
        (b"PAR1\x00 cut", "a.parquet", "damaged"),
        (saved(workbook([["a"], ["=1+1"]])), "a.xlsx", r"a.xlsx:2: the formula in A2"),
        (saved(workbook([["a"], [1]], [["a"], [2]])), "a.xlsx", "several sheets"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_place(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(decoding.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MB"):
        read_table(tmp_path / "big.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("naïve café, 5 € – “so”", "cp1252"),
        ("José Müller, Françoise", "cp850"),
        ("Michał Wałęsa z Łodzi", "cp1250"),
        ("Он работает в банке уже пять лет и хочет получить кредит на новую квартиру.", "cp1251"),
    ],
)
def test_code_pages_are_told_apart(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_column_names_are_lower_snake_case_and_symbols_tell_twins_apart(read):
    assert [column_name(h) for h in (" Job\xa0Title ", "Pay ($)", "RÉSUMÉ")] == [
        "job_title",
        "pay",
        "résumé",
    ]
    assert read("C++,C#\n1,2") == [{"c++": "1", "c#": "2"}]
