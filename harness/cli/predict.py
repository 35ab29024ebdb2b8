"""Write a model's predictions for a table.

python -m harness predict model=NAME@champion input=new.csv output=out.csv [probabilities=true]
"""

from harness.cli.arguments import Arguments
from harness.config.validate import parse_settings
from harness.runner.prediction import PredictSettings, predict_table


def main(arguments: Arguments) -> int:
    settings = parse_settings(PredictSettings, arguments.words)
    count = predict_table(settings)
    arguments.show(
        {"rows": count, "output": settings.output}, f"Wrote {count:,} rows to {settings.output}."
    )
    return 0
