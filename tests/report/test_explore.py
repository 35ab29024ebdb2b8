import numpy as np
import pandas as pd
import pytest

from harness.commands.explore import ExploreSettings, explore
from harness.config.compose import compose_experiment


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


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (400_000, 6), (600, 2000)])
def test_any_size_gives_a_small_page_that_says_what_was_cut(store, read, rows, columns):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")
    frame["y"] = frame.iloc[:, -1] > 0
    frame["nearly blank"] = [1.0, 2.0] + [np.nan] * (rows - 2)
    path, _ = explore(compose_experiment(["data.target=y", "cv.folds=2"]), ExploreSettings(), frame)
    page = read(str(path))
    assert path.stat().st_size < 10e6
    assert ("From a sample of" in page.says("PCA")) == (rows > 10_000)
    if columns > 100:
        assert page.rows("Strongest features")[0][0] == "x1999"
        assert "Shown: 100 of 2,00" in page.says("Summary figures")
