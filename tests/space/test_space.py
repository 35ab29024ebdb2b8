import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import ParameterGrid

from harness.errors import ConfigError
from harness.samplers.sampling import draw
from harness.settings.experiment import Experiment
from harness.space.space import Space
from harness.space.tree import Range

KERNELS = {
    "C": {"one_of": [1, 10]},
    "kernel": {
        "one_of": {"linear": {}, "rbf": {"gamma": {"one_of": [0.1, 1]}}, "poly": {"degree": "2..3"}}
    },
}


def space_of(params, **others):
    return Space(Experiment(model={"svm": {"params": params}}, **others))


def cells(space, resolution=None):
    return [point.settings["model"]["params"] for point in space.grid(resolution)]


@pytest.mark.parametrize(
    ("text", "resolution", "points"),
    [
        ("3..12", 4, [3, 6, 9, 12]),
        ("3..5", 9, [3, 4, 5]),
        ("0.1..1.0", 2, [0.1, 1.0]),
        ("-1..1.0", 3, [-1.0, 0.0, 1.0]),
        ("1e-2..1e2@log", 5, [0.01, 0.1, 1.0, 10.0, 100.0]),
        ("1..100@log", 3, [1, 10, 100]),
        ("1..8@2", None, [1, 3, 5, 7]),
    ],
)
def test_a_range_gives_evenly_spread_points(text, resolution, points):
    found = Range.parse(text, "key").points(resolution)
    assert found == points
    assert list(map(type, found)) == list(map(type, points))


@pytest.mark.parametrize(
    "text", ["12..3", "0..1@log", "3..", "..3", "3...12", "1..2@lg", "0.1..2@2"]
)
def test_a_malformed_range_is_refused_with_its_key(text):
    with pytest.raises(ConfigError, match=r"model\.svm\.params\.C"):
        space_of({"C": text})


@pytest.mark.parametrize("text", ["../data", "sqrt", "a..b", "1.5"])
def test_other_text_is_no_range(text):
    assert cells(space_of({"x": text})) == [{"x": text}]


def test_the_grid_adds_up_branches_like_a_list_of_grids():
    expected = ParameterGrid(
        [
            {"C": [1, 10], "kernel": ["linear"]},
            {"C": [1, 10], "kernel": ["rbf"], "gamma": [0.1, 1]},
            {"C": [1, 10], "kernel": ["poly"], "degree": [2, 3]},
        ]
    )
    found = cells(space_of(KERNELS))
    assert len(found) == 10
    assert all(cell in found for cell in expected)


def test_inactive_keys_are_not_parameters():
    for point in space_of(KERNELS).grid():
        kernel = point.params["model.svm.params.kernel"]
        assert ("model.svm.params.gamma" in point.params) == (kernel == "rbf")


def test_a_setting_beside_a_choice_wins_over_its_branches():
    space = space_of(KERNELS | {"gamma": 5})
    assert {cell["gamma"] for cell in cells(space)} == {5}
    assert space.count() == len(cells(space)) == 8


def test_one_and_true_and_one_point_zero_stay_apart():
    found = cells(space_of({"x": {"one_of": [1, 1.0, True, "1", None]}}))
    assert [repr(cell["x"]) for cell in found] == ["1", "1.0", "True", "'1'", "None"]


def test_a_step_is_chosen_by_label():
    choice = {"one_of": {"skip": None, "best": {"step": "select_k_best", "k": "1..2"}}}
    points = list(space_of({}, features={"select": choice}).grid())
    assert [point.params for point in points] == [
        {"features.select": "skip"},
        {"features.select": "best", "features.select.k": 1},
        {"features.select": "best", "features.select.k": 2},
    ]
    assert points[0].settings["features"] == {"select": None}


def test_a_space_nested_past_the_limit_is_refused():
    node = 1
    for _ in range(40):
        node = {"one_of": [node, None]}
    with pytest.raises(ConfigError, match="levels deep"):
        space_of({"x": node})


@st.composite
def trees(make, prefix="p", depth=2):
    tree = {}
    for index in range(make(st.integers(0 if depth < 2 else 1, 2))):
        name = f"{prefix}{index}"
        if depth and make(st.booleans()):
            branches = {label: make(trees(name, depth - 1)) for label in "ab"}
            tree[name] = {"one_of": branches}
        else:
            tree[name] = make(st.sampled_from(["1..3", "2..8@3", {"one_of": [None, "1..2"]}, 7]))
    return tree


@given(trees())
@settings(derandomize=True, max_examples=40, deadline=None)
def test_count_grid_draws_and_corners_agree(tree):
    space = space_of(tree)
    everything = [repr(cell) for cell in cells(space)]
    assert len(set(everything)) == len(everything) == space.count() < math.inf
    generator = random.Random(0)
    drawn = space.resolve(lambda dimension: draw(generator, dimension))
    assert repr(drawn.settings["model"]["params"]) in everything
    assert space.point(drawn.picks).settings == drawn.settings
    assert {name for point in space.corners() for name in point.picks} == set(space.dimensions)
