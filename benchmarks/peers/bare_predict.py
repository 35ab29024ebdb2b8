"""Predicting a file with pandas and a bare, pickled estimator."""

import pickle
from pathlib import Path

import pandas as pd

estimator = pickle.loads(Path("estimator.pkl").read_bytes())
rows = pd.read_csv("new.csv", engine="pyarrow")
pd.DataFrame({"y": estimator.predict(rows.to_numpy())}).to_csv("bare.csv", index=False)
