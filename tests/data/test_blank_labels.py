"""Labels that pandas reads as missing, padded names, and numbers that stand for missing."""

import io

import numpy as np
import pandas as pd
import pytest

from harness.io.table import read_table
from harness.settings.data import DataSettings


@pytest.mark.parametrize(
    ("cells", "label", "note"),
    [
        (["None", "Brick"] * 50, "None", "Blanks in new rows"),
        (["NA", "EU", "AS"] * 50, "NA", "Blanks in new rows"),
        (["none", "none", "None", "Brick"] * 25, "none", "Blanks in new rows"),
        (["None", "Brick"] * 50 + ["", "?"], "None", "x (2)"),
    ],
)
def test_a_label_that_pandas_blanks_is_what_a_blank_means(
    read_column, tmp_path, cells, label, note
):
    table = read_column(cells)
    assert table.frame["x"].notna().all() and label in table.schema.columns["x"].levels
    assert any(note in line for line in table.notes)
    by_pandas = pd.read_csv(tmp_path / "table.csv")
    assert by_pandas["x"].hasnans
    assert table.schema.conform(by_pandas)["x"].equals(table.frame["x"])
    assert table.schema.conform(pd.DataFrame({"x": [np.nan]}))["x"].tolist() == [label]


@pytest.mark.parametrize(
    ("cells", "keys"),
    [(["None", "Brick", ""] * 30, {}), (["None", "NULL", "Brick"] * 30, {"keep": "NULL"})],
)
def test_common_blanks_or_several_such_labels_stay_distinct(read_column, cells, keys):
    table = read_column(cells, **keys)
    assert table.frame["x"].fillna("").tolist() == cells
    assert table.schema.conform(pd.DataFrame({"x": [None]}))["x"].isna().all()
    assert any("Post JSON" in line for line in table.notes)


def test_a_label_can_be_made_missing_and_rows_for_trained_models_keep_their_blanks(read_column):
    cells = ["None", "Brick"] * 50 + [""]
    assert read_column(cells, missing="None").frame["x"].isna().sum() == 51
    assert read_table(DataSettings(), pd.DataFrame({"x": cells}), fill=False).frame["x"].hasnans


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "frame"])
def test_names_as_written_are_inputs_too(tmp_path, kind):
    frame = pd.DataFrame({" Sale  Price ": [1.5, 2.5, 4], "a ": [1, 5, 3], "a": [9, 7, 2]})
    frame[" y"] = ["p", "q", "p"]
    path = tmp_path / f"t.{kind}"
    if kind == "frame":
        table = read_table(DataSettings(target="y"), frame)
    else:
        getattr(frame, "to_excel" if kind == "xlsx" else f"to_{kind}")(path, index=False)
        table = read_table(DataSettings(path=str(path), target="y"))
    schema = table.schema
    assert schema.input_names == ["Sale Price", "a", "a.1", " Sale  Price ", "a "]
    posted = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    kept = posted[[name for name in schema.input_names if name in posted]]  # as MLflow does
    assert schema.conform(kept).equals(table.frame[schema.features])


@pytest.mark.parametrize("code", [-200, -999, 9999])
def test_a_far_off_extreme_of_several_columns_is_noted_and_kept(code):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 50, (200, 3)), columns=list("abc"))
    frame.loc[:9, "a"] = code
    assert read_table(DataSettings(), frame).notes == ()
    frame.loc[20:29, "b"] = code
    table = read_table(DataSettings(), frame)
    assert table.notes[0].endswith(f"code for missing in: a, b (data.missing={code}).")
    assert table.frame.equals(frame)
    assert read_table(DataSettings(missing=[str(code)]), frame).notes == ()


def test_the_ends_of_a_scale_are_no_codes():
    random = np.random.default_rng(0)
    for values in ([-1, 1], range(1, 11), [0, 0, 0, *range(500, 510)]):
        frame = pd.DataFrame(random.choice(values, (200, 3)), columns=list("abc"))
        assert read_table(DataSettings(), frame).notes == ()
