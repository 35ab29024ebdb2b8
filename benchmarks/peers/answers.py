"""What the peers that work on a split table have in common: its files, and how to answer."""

import sys
from pathlib import Path

import pandas as pd

folder, target, task = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
arguments = sys.argv[4:]
train, test = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "test.csv")
X, y, X_test = train.drop(columns=target), train[target], test.drop(columns=target)


def write(predicted, labels=None):
    """Numbers, or a column of probabilities for each of `labels`."""
    columns = [target] if labels is None else [f"p_{label}" for label in labels]
    pd.DataFrame(predicted).set_axis(columns, axis=1).to_csv(folder / "answers.csv", index=False)
