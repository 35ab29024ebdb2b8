"""Write a finished study's page again, without fitting anything.

  python -m harness report NAME [output=page.html] [store=FOLDER] [data.path=FILE]

NAME is a study's name, for its latest study, or its Optuna name or MLflow run id. The page gets
whatever a time budget left out, and replaces the one in the store and on the MLflow run.
A teammate's page is fetched as it was logged, or drawn again from the table in data.path.
"""

from harness.cli.arguments import Arguments
from harness.commands.report import ReportSettings, rebuild_report


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    name = arguments.one_name("Name one study: report NAME. The list command shows their names.")
    output, failed = rebuild_report(arguments.settings(ReportSettings), name)
    arguments.show(output.to_dict(), repr(output))
    return int(failed)
