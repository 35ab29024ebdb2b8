"""A user's own estimator, which misbehaves on request."""

import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from threadpoolctl import threadpool_info


class Faulty(ClassifierMixin, BaseEstimator):
    """It leaves its process id in the folder `signs`, and waits while that holds a file `pause`."""

    def __init__(self, fault="none", depth=2, signs=None, pause_after=0):
        self.fault, self.depth, self.signs, self.pause_after = fault, depth, signs, pause_after

    def fit(self, X, y):
        from faulty_helper import make_tree

        if self.signs:
            self._sign(Path(self.signs))
        FAULTS[self.fault]()
        self.tree_ = make_tree(self.depth).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)

    def predict_proba(self, X):
        return self.tree_.predict_proba(X)

    def _sign(self, signs):
        with (signs / "fits").open("a") as log:
            log.write(".")
        if (signs / "pause").exists() and (signs / "fits").stat().st_size > self.pause_after:
            (signs / f"{os.getpid()}.pid").touch()
            while (signs / "pause").exists() and self.fault != "gil":
                time.sleep(0.05)


def _swell():
    held = []
    for _ in range(100):  # 2 GB at most, should the guard fail
        held.append(np.ones(20 * 2**20, np.uint8))
        time.sleep(0.01)


def _report_threads():
    from joblib import effective_n_jobs

    counts = [effective_n_jobs(-1), *(pool["num_threads"] for pool in threadpool_info())]
    raise RuntimeError(f"at most {max(counts)} thread(s)")


FAULTS = {
    "none": lambda: None,
    "raise": lambda: int("no number"),
    "quit": lambda: sys.exit(3),
    "exit": lambda: os._exit(7),
    "crash": os.abort,
    "gil": lambda: ctypes.PyDLL(None).sleep(600),
    "swell": _swell,
    "threads": _report_threads,
}
