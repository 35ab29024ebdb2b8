"""Output files appear whole, and hold no formulas."""

import csv

import pandas as pd
import pytest

from harness.errors import ConfigError, DataError
from harness.features.columns.notes import Notes
from harness.io.writing import check_output, write_batches

FRAME = pd.DataFrame({"id": ["007", "a,b", "é"], "y": [0.1, 0.25, -3.0]})
READERS = {
    "out.csv": lambda path: pd.read_csv(path, dtype={"id": str}),
    "out.csv.gz": lambda path: pd.read_csv(path, dtype={"id": str}),
    "new/out.tsv": lambda path: pd.read_csv(path, sep="\t", dtype={"id": str}),
    "out.jsonl": lambda path: pd.read_json(path, lines=True),
    "out.jsonl.gz": lambda path: pd.read_json(path, lines=True),
    "out.parquet": pd.read_parquet,
}


@pytest.mark.parametrize("name", READERS)
def test_batches_make_one_table(tmp_path, name):
    assert write_batches([FRAME[:2], FRAME[2:]], tmp_path / name, Notes()) == 3
    pd.testing.assert_frame_equal(READERS[name](tmp_path / name), FRAME)


@pytest.mark.parametrize(
    "columns",
    [
        {"y": [1.0, -0.0, None], "p": [0.1, 1 / 3, float("inf")], "n": [1, -2, 2**60]},
        {"y": [True, False, True], "id": ["007", None, "é x"], "n": pd.array([1, None, 3])},
        {"y": pd.array([0.1, 2, 1 / 3], "float32"), "set": ["", "a|b", "a"]},
        {"y": ["a", 'b "c"', "d\ne"]},
        {"y": ["a", "", "b"]},
        {"y": [0.5, None, 2]},
        {"y": [1, 0, 1]},
    ],
)
def test_cells_are_spelt_as_pandas_spells_them(tmp_path, columns):
    frame = pd.DataFrame(columns)
    write_batches([frame[:1], frame[1:]], tmp_path / "out.csv", Notes())
    assert (tmp_path / "out.csv").read_bytes() == frame.to_csv(index=False).encode()


def test_a_failure_leaves_the_old_file(tmp_path):
    def batches():
        yield FRAME
        raise DataError("a bad row")

    output = tmp_path / "out.csv"
    output.write_text("old")
    with pytest.raises(DataError):
        write_batches(batches(), output, Notes())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_no_cell_opens_as_a_formula(tmp_path):
    risky, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"], ["-1", "+1.5", "-", "a=b"]
    notes = Notes()
    write_batches([pd.DataFrame({"=x": risky + harmless})], tmp_path / "out.csv", notes)
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["'=x", *(f"'{cell}" for cell in risky), *harmless]
    assert "formula" in notes.lines()[0]


def test_never_over_the_input(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("a\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ConfigError, match="is the input"):
            check_output(tmp_path / name, source)


def test_outputs_that_cannot_be_written(tmp_path):
    for output, message in [(tmp_path, "folder"), (tmp_path / "mlflow.db", "should end in")]:
        with pytest.raises(ConfigError, match=message):
            check_output(output, None)
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="cannot write"):
        write_batches([FRAME], tmp_path / "file" / "out.csv", Notes())
