"""Writing a table in batches, so that it appears whole or not at all."""

import gzip
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from harness.errors import ConfigError
from harness.features.columns.notes import Notes

SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
FORMATS = (*SEPARATORS, ".jsonl", ".parquet")
_FORMULA = r"(?:\s*(?:=|[-+@]\s*\S)|[\t\r])"
_SIGNED_NUMBER = r"[-+]\d+(?:\.\d+)?"


def check_output(output: Path, source: Path | None) -> None:
    """Refuse an `output` that is the input file `source`, no file, or of an unknown format."""
    if source and output.exists() and output.samefile(source):
        raise ConfigError(f"output: '{output}' is the input. Name another file.")
    if output.exists() and not output.is_file():
        raise ConfigError(f"output: '{output}' is a folder or a device. Name a file.")
    if _format(output) not in FORMATS:
        raise ConfigError(
            f"output: '{output}' should end in {', '.join(FORMATS)}, with .gz added to compress it."
        )


def write_batches(batches: Iterable[pd.DataFrame], output: Path, notes: Notes) -> int:
    """Write a table, and return the number of rows.

    Args:
        batches: The rows. If an error interrupts them, `output` is left as it was.
        output: The file, whose extension names the format.
        notes: Receives word of any cell that had to be changed.
    """
    form, rows = _format(output), 0
    with _replacing(output.resolve()) as raw, ExitStack() as stack:
        file: Any = raw
        if output.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile(output.name, "wb", 6, raw))
        for batch in batches:
            if form == ".parquet":
                from pyarrow.parquet import ParquetWriter

                table = pa.Table.from_pandas(batch, preserve_index=False)
                if not rows:
                    writer = stack.enter_context(ParquetWriter(file, table.schema))
                writer.write_table(table)
            elif form == ".jsonl":
                batch.to_json(file, orient="records", lines=True, double_precision=15)
            else:
                safe = _without_formulas(batch, notes)
                if not rows:
                    safe[:0].to_csv(file, sep=SEPARATORS[form], index=False)
                file.write(_lines(safe, SEPARATORS[form]))
            rows += len(batch)
    return rows


def writes_text(output: Path) -> bool:
    """Tell whether the file `output` is of a format with separated cells, such as CSV."""
    return _format(output) in SEPARATORS


def _format(output: Path) -> str:
    return Path(output.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _replacing(output: Path) -> Iterator[IO[bytes]]:
    """Yield a file without a name, of which a killed command leaves nothing, and then copy it."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=output.parent) as file:
            yield file
            file.seek(0)
            draft = output.with_name(f".{token_hex(4)}.part")
            try:
                with draft.open("xb") as copy:
                    if output.exists():
                        shutil.copymode(output, draft)
                    shutil.copyfileobj(file, copy)
                draft.replace(output)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        is_held = isinstance(error, PermissionError) and output.exists()  # as Excel does on Windows
        advice = " If it is open in another program, close it there." if is_held else ""
        raise ConfigError(
            f"output: cannot write '{output}': {error.strerror or error}.{advice}"
        ) from error


def _lines(batch: pd.DataFrame, sep: str) -> bytes:
    """Write rows by Arrow, which is far quicker, unless a cell needs quotes that pandas gives."""
    lone_blanks = batch.shape[1] == 1 and (batch.isna() | (batch == "")).any(axis=None)
    if not lone_blanks:  # unquoted, they would be empty lines
        with suppress(pa.ArrowInvalid):  # it quotes all text, or refuses any that needs it
            cells = [_cells(column) for _, column in batch.items()]
            table, lines = pa.table(cells, list(batch.columns)), pa.BufferOutputStream()
            options = arrow_csv.WriteOptions(
                include_header=False, delimiter=sep, eol=os.linesep, quoting_style="none"
            )
            arrow_csv.write_csv(table, lines, options)
            return lines.getvalue().to_pybytes()
    return batch.to_csv(sep=sep, header=False, index=False).encode()


def _cells(column: pd.Series) -> pa.Array:
    """Spell a column as pandas does, where Arrow would write True as true, and 1.0 as 1."""
    if column.dtype.kind not in "iuf":
        return pa.array(column.astype("str"))
    numbers = pa.array(column)
    if column.dtype.kind == "f" and (column == column.round()).any():
        return pc.replace_substring_regex(numbers.cast(pa.string()), r"^-?\d+$", r"\0.0")
    return numbers


def _without_formulas(batch: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""

    def escape(text: pd.Series) -> pd.Series:
        risky = text.str.match(_FORMULA)
        if risky.any():
            risky &= ~text.str.fullmatch(_SIGNED_NUMBER)
        if not risky.any():
            return text
        finding = "Text that would open as a spreadsheet formula starts with ' in"
        notes.add(finding, ".parquet and .jsonl output keep it as it is", str(text.name))
        return text.mask(risky, "'" + text)

    columns = [
        escape(column.astype("str")) if column.dtype.kind == "O" else column
        for _, column in batch.items()
    ]
    names = escape(pd.Series(batch.columns, name="the header"))
    return pd.concat(columns, axis="columns").set_axis(names, axis="columns")
