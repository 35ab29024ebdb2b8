import pytest

from harness.io.table import read_table
from harness.settings.data import DataSettings


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file, with any `data.*` keys."""

    def read(content, name="table.csv", **keys):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(DataSettings(path=str(path), **keys))

    return read


@pytest.fixture
def read_column(read):
    """Reads cells as the column `x` of a file."""

    def read_column(cells, **keys):
        rows = [f'"{cell}",{"ab"[i % 2]}\n' for i, cell in enumerate(cells)]
        return read("x,y\n" + "".join(rows), target="y", **keys)

    return read_column
