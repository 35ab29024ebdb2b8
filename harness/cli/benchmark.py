"""Compare methods over many tables and seeds, and write a paper's results table.

  python -m harness benchmark classics               the shipped plan
  python -m harness benchmark paper.yaml workers=8

In a plan, each entry is a list of a study's words:

  tables:
    pima: [data=pima]
    churn: [data.path=churn.csv, data.target=Churn]
  methods:
    forest: [model=rf]
    mine: [model=my_package.MyClassifier]
  seeds: [0, 1, 2]
  common: [search.trials=20]

A study's keys on the command line are added to common. Also:
  output=FOLDER   where the page, CSV, LaTeX table and figures go (reports/benchmark-NAME)
  record=true     also give each cell its curves, report and registered model

The same command goes on after a kill, and a larger plan fits only what is new.
"""

import sys

from harness.cli.arguments import Arguments
from harness.config.plan import compose_plan, read_plan
from harness.executors.start import start_executor
from harness.settings.benchmark import BenchmarkSettings


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    name = arguments.one_name("Name one plan: python -m harness benchmark paper.yaml. See --help.")
    settings, (plan, home) = arguments.take(BenchmarkSettings), read_plan(name)
    experiments = compose_plan(plan, home, arguments.words, arguments.folders)
    if "--cfg" in arguments.flags:
        for (table, method), experiment in experiments.items():
            arguments.show_config({"table": table, "method": method} | experiment.public())
        return 0
    sys.setswitchinterval(0.001)  # so that one cell's thread never keeps another's worker waiting
    with start_executor(next(iter(experiments.values()))) as executor:
        from harness.commands.benchmark import run_benchmark
        from harness.study.progress import Progress

        outcome = run_benchmark(plan, experiments, settings, executor, Progress())
    arguments.show(outcome.as_data(), outcome.as_text())
    return 0 if any(cell.state == "complete" for cell in outcome.cells) else 1
