"""Write a finished study's page again, without fitting anything.

  python -m harness report NAME [output=page.html] [store=FOLDER]

NAME is a study's name, for its latest study, or its Optuna name or MLflow run id. The page gets
whatever a time budget left out, and replaces the one in the store and on the MLflow run.
"""

from harness.cli.arguments import Arguments
from harness.config.validate import parse_settings
from harness.errors import ConfigError


def main(arguments: Arguments) -> int:
    if len(arguments.names) != 1:
        raise ConfigError("Name one study: report NAME. The list command shows their names.")
    from harness.commands.report import ReportSettings, rebuild_report

    path, notes = rebuild_report(parse_settings(ReportSettings, arguments.words), *arguments.names)
    data = {"report": str(path), "notes": notes}
    arguments.show(data, "\n".join([f"Wrote {path}", *notes]))
    return 0
