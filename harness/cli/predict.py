"""Write a model's predictions for a table.

python -m harness predict model=NAME@champion input=new.csv output=out.csv [probabilities=true]

  model          NAME@alias, NAME/version, NAME for its champion, or an MLflow model URI
  input          any table that training reads; its rows keep their order
  output         a .csv (predictions.csv by default), .tsv, .jsonl or .parquet file; .gz compresses
  probabilities  true adds p_<label> for each class
  interval       a level such as 0.9: adds low and high for a number, or set for classes
  explain        a count such as 3: adds the columns that moved each row most, with their effects
  unlike         allow goes on when a column that matters is unlike its training
  data.id        the column copied to the output, by default the id column of training
  data.*         how the input is written: sep, decimal, dayfirst, encoding, sheet, query, ...
"""

import sys

from harness.cli.arguments import Arguments
from harness.collector import without_collecting
from harness.config.validate import parse_settings
from harness.settings.prediction import PredictSettings


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    settings = parse_settings(PredictSettings, arguments.words)
    with without_collecting():
        from harness.commands.predict import predict_table

    rows, notes = predict_table(settings)
    for note in notes:
        print(note, file=sys.stderr)
    arguments.show(
        {"rows": rows, "output": settings.output, "notes": notes},
        f"Wrote {rows:,} row{'s' * (rows != 1)} to {settings.output}.",
    )
    return 0
