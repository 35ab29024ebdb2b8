"""However a file is laid out, it gives the clean file's table or says what is wrong."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from harness.errors import DataError

ROWS = [
    "31,1.5,Zürich,yes",
    "45,2.25,New York,no",
    "28,,Zürich,no",
    "52,0.5,New York,yes",
    "39,4.75,Zürich,no",
    "61,3.5,New York,no",
]
HEADER, BODY = "age,rate,city,churn\n", "\n".join(ROWS) + "\n"
CLEAN = HEADER + BODY
EXPECTED = pd.read_csv(io.StringIO(CLEAN), dtype={"age": float})

SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace("New York", '"New York"').replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("New York", ' "New York"'),
    "title": "Customers, 2024\n\n" + CLEAN,
    "title with separators": "Customers,,,\n,,,\n" + CLEAN,
    "title over semicolons": "Customers, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "remarks": "# by: Ann, Bo, and Cy\n# on: Monday\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Person,Person,Place,Outcome\n" + CLEAN,
    "units": HEADER + "years,%,,\n" + BODY,
    "descriptions": HEADER + "How old?,How much?,Where?,Gone?\n" + BODY,
    "empty rows": HEADER + ",,,\n\n  \n" + BODY + ",,,\n,,,\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separator in rows": HEADER + BODY.replace("\n", ",\n"),
    "total": CLEAN + "Total,12.5,,\n",
    "footnote": CLEAN + "\nSource: our own records\n",
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "label spellings": CLEAN.replace("0.5,New York,yes", "0.5,new  york,yes "),
    "line break in a name": CLEAN.replace("age", '"age\n"'),
}


@pytest.mark.parametrize("target", ["churn", None])
@pytest.mark.parametrize("way", SAVED)
def test_gives_the_clean_table(read, way, target):
    pd.testing.assert_frame_equal(read(SAVED[way], target=target).frame, EXPECTED)


def test_no_header(read):
    table = read(BODY, target="-1")
    assert table.target == "column_4"
    assert table.frame["column_1"].tolist() == EXPECTED["age"].tolist()
    assert "data.header" in table.notes[0]
    pd.testing.assert_frame_equal(read(BODY, names=list(EXPECTED)).frame, EXPECTED)


def test_a_sparse_first_row_is_data(read):
    assert len(read("7,,,,2\n1,5,3,4,5\n2,9,4,1,6\n8,4,5,6,7\n").frame) == 4


def test_a_position_given_as_the_target_is_not_sought_in_the_first_row(read):
    assert len(read("3,-1\n5,1\n4,-1\n", target="-1").frame) == 3


def test_headers_that_look_like_titles(read):
    assert read(",,,y\n1,2,3,a\n4,6,5,b\n7,9,1,a\n", target="y").frame.shape == (3, 4)
    assert list(read("#,b,y\n1,2,0,\n2,5,1,\n").frame) == ["#", "b", "y"]


def test_years_are_names(read):
    table = read("country,2001,2002,2003\nPeru,4,5,7\nChad,1,3,2\n")
    assert list(table.frame) == ["country", "2001", "2002", "2003"]


def test_keys_override_the_layout(read):
    assert list(read("3,1\n5,6\n7,9\n", header=True).frame) == ["3", "1"]
    assert len(read("a,b\nc,d\n", header=False).frame) == 2
    assert len(read(CLEAN, subheader=True, footer=2).frame) == 3
    assert list(read("a,b\n" + "c,d\n" + "e,f\n", skip=1).frame) == ["c", "d"]
    assert list(read("a:b\n1:2\n3:4\n", sep=":").frame) == ["a", "b"]


def test_names_are_made_distinct(read):
    table = read(" a ,a,size [cm],a.1\n1,2,3,4\n5,6,7,9\n", target="Size [cm] ")
    assert list(table.frame) == ["a", "a.2", "size [cm]", "a.1"]
    assert table.target == "size [cm]"


def test_short_rows_end_in_blanks(read):
    table = read("a,b,c\n1,2\n3,4\n5,6,7\n8\n")
    np.testing.assert_array_equal(table.frame["c"], [np.nan, np.nan, 7, np.nan])


def test_rows_named_as_r_writes_them(read):
    assert read('"a","b"\n"1",5,6\n"2",7,9\n').schema.features == ["a", "b"]


def test_an_oddity_far_down_loses_no_row(read):
    rows = [f"{i % 7},{i / 4}" for i in range(1000)]
    rows[700], rows[800] = "3", "4,$5.00"
    frame = read("a,b\n" + "\n".join(rows) + "\n").frame
    assert len(frame) == 1000
    np.testing.assert_array_equal(frame["b"][[699, 700, 800]], [174.75, np.nan, 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (HEADER, "no rows"),
        (random.Random(0).randbytes(4000), "binary"),
        (CLEAN.encode("cp1252"), "Line 2 .* data.encoding"),
        (CLEAN.encode("utf-16"), "data.encoding=utf-16"),
        ((HEADER + "1,2,a,b\n" * 900 + BODY).encode("cp1252"), "Line 902 .* data.encoding"),
        (CLEAN + "70,1.", "cut off.* line 8"),
        (HEADER + BODY * 50 + '70,1.5,Rome,"ye', "Line 302 opens a quote"),
        (HEADER + BODY * 50 + '70,1.5,Rome,"yes\n' + BODY, "Line 302 opens a quote"),
        (CLEAN + "70,1.5,Paris, Texas,no\n", "Line 8 has 5 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 35 else "",
)
def test_bad_files_name_their_fault(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding(read, encoding):
    content = ("Customers\n\n" + CLEAN).encode(encoding)
    pd.testing.assert_frame_equal(read(content, encoding=encoding).frame, EXPECTED)


def test_quotes_can_be_ordinary_text(read):
    content = 'label\ttext\na\t"well\nb\tso "it" goes\na\tfine\n'
    with pytest.raises(DataError, match=r"data\.quote=none"):
        read(content)
    assert read(content, quote="none").frame["text"].tolist() == ['"well', 'so "it" goes', "fine"]


@pytest.mark.parametrize("seed", range(25))
def test_what_the_csv_module_writes_is_read_back(read, seed):
    rng = random.Random(seed)
    words = ["a,b", "c;d", 'say "hi"', "e|f", "plain", "naïve"]
    rows = [
        [rng.uniform(-1e6, 1e6), rng.choice(words), rng.randrange(50)]
        for _ in range(rng.randrange(3, 300))
    ]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    ).writerows([["x", "word", "n"], *rows])
    assert read(text.getvalue(), types={"word": "category"}).frame.to_numpy().tolist() == rows
