"""Every source gives the same table, and a broken one says why."""

import gzip
import socket
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.datasets import load_iris

from harness.errors import InputError
from harness.io.sources.location import describe_source
from harness.io.table import read_table
from harness.settings.data import DataSettings

FRAME = pd.DataFrame(
    {
        "size": [1.234, np.nan, 3.5, 4.0],
        "zip": ["02134", "10001", None, "02134"],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "2023-12-25"]).as_unit("us"),
        "y": [1, 0, 0, 1],
    }
)
NAMES = ["t.csv", "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip", "t.csv.zst", "t.XLSX"]
NAMES += ["t.parquet", "t.jsonl", "t.jsonl.gz", "t.json", "t.db"]


def read_path(path, **keys):
    return read_table(DataSettings(path=str(path), target="y", **keys))


def save(path):
    match path.suffixes[0]:
        case ".XLSX":
            with path.open("wb") as file:
                FRAME.to_excel(file, index=False)
        case ".parquet":
            FRAME.to_parquet(path)
        case ".jsonl" | ".json":
            FRAME.to_json(path, orient="records", lines="jsonl" in path.name, date_format="iso")
        case ".db":
            with closing(sqlite3.connect(path)) as connection:
                FRAME.to_sql("sales", connection, index=False)
        case _ if path.suffix == ".zst":
            with pa.output_stream(path) as file:
                file.write(FRAME.to_csv(index=False).encode())
        case _:
            FRAME.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("name", NAMES)
def test_formats(tmp_path, name):
    pd.testing.assert_frame_equal(read_path(save(tmp_path / name)).frame, FRAME)


@pytest.mark.parametrize("name", NAMES[1:])
def test_cut_off_files(tmp_path, name):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    with pytest.raises(InputError, match=r"cut off|malformed"):
        read_path(path)


def test_line_breaks_in_cells_of_a_file_read_in_pieces(tmp_path):
    frame = pd.DataFrame({"y": np.arange(120_000), "note": "all is well"})
    frame.loc[110_000:, "note"] = "two\nlines"
    frame.to_csv(
        tmp_path / "t.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1}
    )
    pd.testing.assert_frame_equal(
        read_path(tmp_path / "t.csv.gz", types={"note": "text"}).frame, frame
    )


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Read me"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Sales", index=False, startrow=2, startcol=1)
        FRAME.head(2).to_excel(book, sheet_name="Sample", index=False)
    table = read_path(path)
    pd.testing.assert_frame_equal(table.frame, FRAME)
    assert "'Sales'" in table.notes[0]
    assert len(read_path(path, sheet="sample").frame) == len(read_path(path, sheet=3).frame) == 2
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_path(path, sheet="Sals")


def test_real_numbers_among_text_cells_keep_their_value():
    frame = pd.DataFrame({"x": [1.234, "2,5", "1.000,5"]})
    assert read_table(DataSettings(), frame).frame["x"].tolist() == [1.234, 2.5, 1000.5]


def test_a_named_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"y": np.arange(100_001) % 2}, index=pd.RangeIndex(5, 100_006, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_path(tmp_path / "t.parquet").frame["id"].tolist() == list(frame.index)


def test_queries_read_and_never_write(tmp_path):
    address = f"sqlite:///{save(tmp_path / 't.db')}"
    table = read_path(address, query="select size, y from sales where zip like '02%'")
    assert table.frame["size"].tolist() == [1.234, 4.0]
    for query, cause in [("drop table sales", "readonly"), ("select * from x", "no such table")]:
        with pytest.raises(InputError, match=cause):
            read_path(address, query=query)
    assert len(read_path(address).frame) == 4


@pytest.mark.parametrize(
    "form",
    [
        "ann:s3cret@{}/shop",
        "ann:a@s3cret@{}/shop",
        "ann:s3cret?x@{}/shop",
        "{}/shop?password=s3cret",
    ],
)
def test_passwords_stay_out_of_messages(form):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = "postgresql://" + form.format(f"127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(InputError) as caught:
            read_path(address, query="select 1")
    assert "s3cret" not in str(caught.value) + describe_source(address)


@pytest.mark.parametrize("options", [{}, {"as_frame": True}, {"return_X_y": True}])
def test_loaders(options):
    table = read_table(DataSettings(loader="sklearn.datasets.load_iris", options=options))
    np.testing.assert_array_equal(table.frame[table.schema.features], load_iris().data)
    np.testing.assert_array_equal(table.frame[table.target], load_iris().target)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "Set data.path"),
        ({"path": "harness:titanik"}, "Did you mean 'harness:titanic'"),
        ({"path": "sale.csv"}, "Did you mean 'sales.csv'"),
        ({"path": "."}, "is a folder"),
        ({"path": "sqlite:///none.db"}, "no database file"),
        ({"path": "sales.csv", "query": "select 1"}, "needs a database"),
        ({"loader": "sklearn.datasets.load_iris", "options": {"x": 1}}, "data.options"),
        ({"loader": "builtins.int"}, "returned int"),
    ],
)
def test_wrong_sources(tmp_path, monkeypatch, keys, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "sales.csv")
    with pytest.raises(InputError, match=message):
        read_table(DataSettings(**keys))


def test_too_wide(read):
    with pytest.raises(InputError, match="100,001 columns"):
        read("a," * 100_000 + "a\n")
    with pytest.raises(InputError, match="longer than the limit"):
        read(gzip.compress(b"a" * 17 * 2**20, 1), "t.csv.gz")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
def test_tables_too_large_for_a_memory_cap_are_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2,3,4\n" * 2**20) * 500)
    zeros = pa.table({f"x{i}": np.zeros(10**6, "int8") for i in range(10)})
    with parquet.ParquetWriter(tmp_path / "t.parquet", zeros.schema) as writer:
        for _ in range(8):
            writer.write_table(zeros)
    with (
        zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        sheet.writelines([b" " * 2**20] * 200)
    script = """
import resource, sys
from harness.io.table import DataError, DataSettings, read_table
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
for path in sys.argv[1:]:
    try:
        read_table(DataSettings(path=path))
    except DataError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    assert printed.count("the limit is 0.50 GB") == 3
