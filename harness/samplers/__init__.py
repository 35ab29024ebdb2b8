"""Ways to propose candidates."""

import warnings

with warnings.catch_warnings():  # in Jupyter, Optuna's unused progress bar would ask for widgets
    warnings.filterwarnings("ignore", "IProgress not found")
    import tqdm.auto  # noqa: F401
