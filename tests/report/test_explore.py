import numpy as np
import pandas as pd
import pytest

from harness.commands.explore import ExploreSettings, explore
from harness.config.compose import compose_experiment
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.report.sampling import relevance


def test_the_holdout_is_left_out_and_planted_structure_is_found(cli, read):
    generator = np.random.default_rng(0)
    blob = generator.integers(0, 3, 300)
    frame = pd.DataFrame(
        generator.normal(size=(300, 2)) + 20 * np.eye(3)[blob, :2], columns=["a", "b"]
    )
    frame["kind"] = generator.choice(["p", "q", None], 300)
    frame["y"] = frame["b"] + generator.normal(size=300)
    frame["day"] = pd.date_range("2020-01-01", periods=300)
    frame.loc[240:, ["a", "kind"]] = 987654, "unseen"  # the latest fifth is held out
    frame.to_csv("t.csv", index=False)
    done = cli("explore", "data.path=t.csv", "data.target=y", "data.time=day", "by=kind", "--json")
    page, seen = read(done.json["report"]), frame[:240]

    assert (done.json["rows"], done.json["holdout_rows"]) == (240, 60)
    assert "unseen" not in page.text and "987,654" not in page.text
    header, *rows = page.rows("Summary figures")
    figures = pd.DataFrame(rows, columns=header).set_index("column")
    assert float(figures.loc["a", "max"]) == pytest.approx(seen["a"].max(), rel=1e-3)
    assert int(figures.loc["kind", "missing"]) == seen["kind"].isna().sum()
    assert page.rows("Strongest features")[0][0] == "b"
    expected = seen["y"].corr(seen["b"], method="spearman")
    assert float(page.rows("Correlations")[1][2]) == pytest.approx(expected, abs=0.006)
    titles = "K-means, k = 3", "b, split by kind", "Pair plot", "Isomap", "Loadings", "Andrews"
    assert all(map(page.has, titles))


def test_notes_and_checks_are_printed_and_on_the_page(cli, read):
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=100)})
    frame.assign(y=frame["a"] > 0).to_csv("t.csv", sep=";", index=False)
    done = cli("explore", "data.path=t.csv", "data.target=y", "output=page.html")
    for said in ("semicolons", "Check for a leak"):
        assert said in done.out and said in read("page.html").text


def test_names_and_values_stay_text(cli, read, awkward):
    page = read(cli("explore", *awkward, "k=4", "--json").json["report"])
    assert "<script>alert" not in page.source and "<img src=x>" not in page.source
    assert "$cost_{ in US$" in page.says("Pair plot") and "年齢 <i>" in page.says("Parallel")
    assert '_"否"' in page.says("PCA") and "Ω $a^$" in page.says("<img src=x>")
    assert page.has("K-means, k = 4")


def ranking(frame):
    experiment = compose_experiment(["data.target=y", "data.holdout=0"])
    return relevance(Problem.of(read_table(experiment.data, frame), experiment))


@pytest.mark.parametrize("code", [999, -1, 10])
def test_a_code_that_fills_most_rows_explains_its_share_wherever_it_lies(code):
    generator = np.random.default_rng(0)
    called = generator.random(3000) < 0.04
    y = generator.random(3000) < np.where(called, 0.9, 0.08)
    days = np.where(called, generator.choice([1, 3, 7, 12, 15, 19], 3000), code)
    found = ranking(pd.DataFrame({"days": days, "noise": generator.random(3000), "y": y}))
    assert found["days"] == pytest.approx(np.corrcoef(called, y)[0, 1] ** 2, abs=0.01)
    assert found["noise"] < 0.01


def test_shares_are_of_the_variance_and_not_of_ranks():
    generator = np.random.default_rng(0)
    shop, large = generator.integers(0, 200, 3000), generator.random(3000) < 0.05
    y = 20 * large + generator.normal(size=200)[shop] + generator.normal(size=3000)
    frame = pd.DataFrame({"large": large, "shop": [f"s{n}" for n in shop], "y": y})
    assert ranking(frame)["large"] == pytest.approx(np.corrcoef(large, y)[0, 1] ** 2, abs=0.01)
    assert ranking(frame[~large])["shop"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("classes", [True, False])
def test_text_is_ranked_by_its_words(classes):
    generator = np.random.default_rng(0)
    words, glad = [f"word{n}" for n in range(200)], generator.random(900) < 0.5
    filler = [" ".join(row) for row in generator.choice(words, (900, 9))]
    frame = pd.DataFrame({"idle": filler[::-1], "weak": glad + generator.normal(size=900)})
    frame["remark"] = np.char.add(filler, np.where(glad, " glad", " cold"))
    found = ranking(frame.assign(y=glad if classes else glad + generator.normal(0, 0.1, 900)))
    assert list(found.index) == ["remark", "weak", "idle"] and found["idle"] < 0.02


def test_years_are_written_in_full(cli, read):
    years = np.tile([2008.0, 2011.0, 2015.0, np.nan], 15)
    pd.DataFrame({"year": years, "y": np.arange(60) % 7 / 2}).to_csv("t.csv", index=False)
    page = read(cli("explore", "data.path=t.csv", "data.target=y", "--json").json["report"])
    assert "e+03" not in page.text and "2,0" not in page.text


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (400_000, 6), (600, 2000)])
def test_any_size_gives_a_small_page_that_says_what_was_cut(store, read, rows, columns):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")
    frame["y"] = frame.iloc[:, -1] > 0
    frame["nearly blank"] = [1.0, 2.0] + [np.nan] * (rows - 2)
    experiment = compose_experiment(["data.target=y", "cv.folds=2"])
    path = explore(experiment, ExploreSettings(), frame).report
    page = read(str(path))
    assert path.stat().st_size < 10e6
    assert ("From a sample of" in page.says("PCA")) == (rows > 10_000)
    if columns > 100:
        assert page.rows("Strongest features")[0][0] == "x1999"
        assert "Shown: 100 of 2,00" in page.says("Summary figures")
