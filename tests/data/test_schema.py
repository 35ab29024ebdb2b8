"""New rows get the types learnt in training, however they arrive."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from harness.errors import DataError
from harness.io.table import read_table
from harness.settings.data import DataSettings

TRAINING = """\
age,pay,zip,class,member,city,joined,y
31,"$1,200.50",02134,1,true,New York,31/01/2024,a
45,$950.00,10001,2,false,Paris,01/02/2024,b
,"$2,000",02134,,true,,,a
"""
EXPECTED = pd.DataFrame(
    {
        "age": [31, 45, np.nan],
        "pay": [1200.5, 950, 2000],
        "zip": ["02134", "10001", "02134"],
        "class": ["1", "2", None],
        "member": ["True", "False", "True"],
        "city": ["New York", "Paris", None],
        "joined": pd.to_datetime(["2024-01-31", "2024-02-01", None]).as_unit("us"),
    }
)
BY_PANDAS = pd.read_csv(io.StringIO(TRAINING))
ARRIVALS = {
    "clean": EXPECTED,
    "by pandas": BY_PANDAS,
    "as text": pd.read_csv(io.StringIO(TRAINING), dtype=str, keep_default_na=False),
    "objects": BY_PANDAS.astype(object),
    "nullable": BY_PANDAS.convert_dtypes(),
    "arrow": EXPECTED.convert_dtypes(dtype_backend="pyarrow"),
    "categories": BY_PANDAS.astype("category"),
    "json": pd.DataFrame(json.loads(EXPECTED.to_json(orient="records", date_format="iso"))),
    "epoch": EXPECTED.assign(joined=[1706659200000, 1706745600000, None]),
    "zoned": EXPECTED.assign(joined=EXPECTED["joined"].dt.tz_localize("UTC")),
    "respelt": EXPECTED.assign(member=[1, "FALSE", True], city=[" new  york", "PARIS", "?"]),
    "renamed": EXPECTED.rename(columns=lambda name: f" {name.upper()}").iloc[:, ::-1].assign(z=1),
}


@pytest.fixture
def schema(read):
    learnt = read(TRAINING, target="y", types={"class": "category"}).schema
    learnt.conform(EXPECTED)
    return pickle.loads(pickle.dumps(learnt))


@pytest.mark.parametrize("way", ARRIVALS)
def test_a_batch_and_each_row_alone(schema, way):
    rows = ARRIVALS[way]
    pd.testing.assert_frame_equal(schema.conform(rows), EXPECTED)
    for place in range(3):
        pd.testing.assert_frame_equal(schema.conform(rows.iloc[[place]]), EXPECTED.iloc[[place]])
    pd.testing.assert_frame_equal(schema.conform(rows.iloc[:0]), EXPECTED.iloc[:0])


def test_blanks_infinities_and_unseen_labels(schema):
    blank = schema.conform(pd.DataFrame([dict.fromkeys(EXPECTED)]))
    assert blank.isna().all(axis=None)
    assert blank.dtypes.equals(EXPECTED.dtypes)
    odd = schema.conform(EXPECTED.assign(age=np.inf, city="Lima"))
    assert odd["age"].isna().all()
    assert set(odd["city"]) == {"Lima"}


def test_a_model_trained_on_decimal_commas_reads_points_too(read):
    schema = read("a;b\n1,5;2.000\n2,25;3.500\n").schema
    rows = pd.DataFrame({"a": ["1.234", "1,234"], "b": ["2.000", "2000"]})
    for place in range(2):
        assert schema.conform(rows.iloc[[place]]).to_numpy().tolist() == [[1.234, 2000]]


def test_faults_are_named(schema):
    with pytest.raises(DataError, match=r"lacks the column 'city'.*Did you mean 'cty'"):
        schema.conform(EXPECTED.rename(columns={"city": "cty"}))
    with pytest.raises(DataError, match="'age' has 'old' in data row 2"):
        schema.conform(EXPECTED.assign(age=["1", "old", "3"]))
    with pytest.raises(DataError, match="'joined' has 'soon'"):
        schema.conform(EXPECTED.assign(joined="soon"))


def test_spellings_never_seen_in_training_are_not_guessed():
    schema = read_table(DataSettings(), EXPECTED).schema
    with pytest.raises(DataError, match=r"data\.dayfirst"):
        schema.conform(EXPECTED.assign(joined="01/02/2024"))
    with pytest.raises(DataError, match=r"data\.decimal"):
        schema.conform(EXPECTED.assign(pay="1,234"))


def test_a_stored_schema_needs_only_its_own_modules():
    script = "import sys, harness.features.schema; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "psutil", "harness.settings", "harness.io"} & set(loaded)
