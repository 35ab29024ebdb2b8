"""The benchmark command: its cells, what it writes, and going on from where it stopped."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient

import harness
from harness.commands.benchmark import run_benchmark
from harness.config.plan import compose_plan, read_plan
from harness.report.benchmark import BenchmarkReport
from harness.search.cell import Cell, CellTable
from harness.settings.benchmark import BenchmarkSettings
from harness.stats.benchmark import rank_methods
from harness.study.progress import Progress

PLAN = {
    "tables": {"pima": ["data=pima"], "diabetes": ["data=diabetes"]},
    "methods": {"tree": ["model=tree"], "line, random": ["model=logistic", "search=random"]},
    "seeds": [0, 3],
    "common": ["search.trials=3", "cv.folds=2"],
}
AWKWARD = [
    r"50% & $5_a #1 {b} ~c^ \input{x}",
    '[1cm] <b>*|"',
    "*Demšar größe α 森林 🌲",  # noqa: RUF001
    "=SUM(A1)\n_new line",
    "(rank)",
]


@pytest.fixture
def benchmark(store, workers):
    def benchmark(record=False, **changes):
        plan, home = read_plan(PLAN | changes)
        settings, quiet = BenchmarkSettings(record=record), Progress(quiet=True)
        return run_benchmark(plan, compose_plan(plan, home), settings, workers, quiet).as_data()

    return benchmark


def test_cells_are_ordinary_studies_and_only_new_ones_are_fitted(benchmark, run, store):
    first = benchmark()
    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db", url)
    experiment = client.get_run(first["run_id"]).info.experiment_id
    runs = client.search_runs([experiment])
    parents = [run.data.tags.get("mlflow.parentRunId") for run in runs]
    assert (parents.count(None), parents.count(first["run_id"]), len(runs)) == (1, 8, 9)
    assert not client.search_registered_models() and not list(store.rglob("*.model"))
    assert list(pd.read_csv(first["csv"])["score"]) == pytest.approx(
        [c["score"] for c in first["cells"]]
    )
    assert all(Path(figure).read_bytes().startswith(b"%PDF") for figure in first["figures"])
    assert "too few tables" in first["notes"][0]
    assert "Could not be drawn" not in Path(first["report"]).read_text("utf-8")

    cell = first["cells"][5]
    assert (cell["table"], cell["method"], cell["seed"]) == ("diabetes", "tree", 3)
    alone = run(
        *PLAN["common"], "data=diabetes", "model=tree", "seed=3", "log.trials=best", "store=alone"
    )
    assert (cell["score"], cell["cv"]) == (alone.verdict.holdout.score, alone.winner.score)

    again = benchmark()
    assert again == first | {"fits": 0}
    larger = benchmark(methods=PLAN["methods"] | {"mean": ["model=dummy", "search=defaults"]})
    assert larger["fits"] == 4 * (2 + 1)  # two folds and the final fit
    assert [cell for cell in larger["cells"] if cell["method"] != "mean"] == first["cells"]
    assert list(larger["ranks"])[-1] == "mean"


def test_a_failed_cell_is_shown_and_ranks_last(benchmark, store):
    methods = {"lda": ["model=lda"], "mean": ["model=dummy"]}  # LDA cannot predict a number
    found = benchmark(methods=methods, seeds=[0], common=["search=defaults", "cv.folds=2"])
    assert [cell["state"] for cell in found["cells"]] == ["complete"] * 2 + ["failed", "complete"]
    assert found["ranks"] == {"lda": 1.5, "mean": 1.5}
    for key in ("report", "csv", "latex"):
        assert "failed" in Path(found[key]).read_text("utf-8")
    client = MlflowClient(f"sqlite:///{store}/mlflow.db")
    experiment = client.get_run(found["run_id"]).info.experiment_id
    (failed,) = client.search_runs([experiment], "attributes.status = 'FAILED'")
    assert failed.data.params["reason"] == found["cells"][2]["reason"]


def test_a_method_that_moves_the_folds_is_not_compared(benchmark):
    methods = {"one": ["model=tree"], "other": ["model=tree", "data.stratify=false"]}
    one, other = benchmark(tables={"pima": ["data=pima"]}, methods=methods, seeds=[0])["cells"]
    assert one["state"] == "complete" and "other rows or folds" in other["reason"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": {}}, "Did you mean 'methods'"),
        ({"seeds": [1, 1]}, "each seed once"),
        ({"common": ["seed=1"]}, "seeds:"),
        ({"common": ["data.holdout=0"]}, "data.holdout"),
        ({"methods": {"a": ["model=tre"]}}, "method 'a': There is no model 'tre'"),
        ({"methods": {"a": ["model=tree"], "b": ["cv.folds=4"]}}, "cv must be the same"),
        ({"seeds": list(range(9000))}, "the limits are"),
        ("tables: {a: [data=pima], a: [data=iris]}", "'a' twice"),
        ("tables: [", "not valid YAML"),
        ("", "should hold tables:"),
    ],
)
def test_a_wrong_plan_is_refused_before_any_fit(cli, store, changes, message):
    text = changes if isinstance(changes, str) else yaml.safe_dump(PLAN | changes)
    (store / "plan.yaml").write_text(text)
    done = cli("benchmark", "plan.yaml")
    assert done.status == 2 and message in done.err
    assert not (store / ".harness").exists()


def awkward_report():
    cells = [
        Cell(table, method, seed, "r2", 0.1 * place + seed / 50, 0.5, 1.0 + place, "complete")
        for table in AWKWARD
        for place, method in enumerate(AWKWARD)
        for seed in (0, 1)
    ]
    cells[1] = Cell(AWKWARD[0], AWKWARD[0], 1, reason="<script>")
    table = CellTable(cells)
    return BenchmarkReport("<i>", table, rank_methods(table.means))


def test_names_stay_text_and_one_failed_seed_is_not_averaged_away():
    report = awkward_report()
    page = report.html()
    assert "<b>*" not in page and "<script>" not in page and "Could not be drawn" not in page
    assert report.rows()[1][2:4] == ["failed (1 of 2)", "0.1100 ± 0.0141"]


@pytest.mark.parametrize(("tables", "methods"), [(1, 1), (1, 3), (2, 2), (3, 1)])
@pytest.mark.parametrize("score", [0.0, None])
def test_the_smallest_plans_are_reported_when_all_tie_or_all_fail(tables, methods, score):
    state = "failed" if score is None else "complete"
    cells = CellTable(
        [
            Cell(f"t{table}", f"m{method}", 0, "r2", score, score, score, state)
            for table in range(tables)
            for method in range(methods)
        ]
    )
    report = BenchmarkReport("plan", cells, rank_methods(cells.means))
    assert set(report.ranking.ranks.values()) == {(methods + 1) / 2}
    assert not any(pair.differ for pair in report.ranking.pairs)
    assert "nan" not in report.text() + report.latex() and len(report.figures()) == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with booktabs")
def test_the_latex_table_compiles_whatever_the_names_hold(tmp_path):
    (tmp_path / "table.tex").write_text(awkward_report().latex(), "ascii")
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_shipped_plan_composes():
    plan, home = read_plan("classics")
    assert len(compose_plan(plan.model_copy(update={"methods": {"a": ()}}), home)) == 8


@pytest.mark.slow
def test_from_python_cells_can_be_recorded_in_full(store):
    plan = PLAN | {"tables": {"pima": "data=pima"}, "seeds": 0}
    plain = harness.benchmark(plan, quiet=True, output=store / "paper")
    recorded = harness.benchmark(plan, quiet=True, record=True)
    assert plain.scores.equals(recorded.scores) and plain.report.parent == store / "paper"
    assert "<iframe" in plain._repr_html_() and "mean rank" in repr(plain)
    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db", url)
    assert len(client.search_registered_models()) == 2
    assert "report.html" in {
        file.path for file in client.list_artifacts(recorded.cells["run_id"][0])
    }
