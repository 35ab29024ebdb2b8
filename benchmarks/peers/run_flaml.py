"""FLAML at its defaults, on all cores."""

from answers import X, X_test, arguments, task, write, y
from flaml import AutoML

automl = AutoML()
automl.fit(
    X,
    y,
    task="regression" if task == "regression" else "classification",
    metric={"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task],
    time_budget=float(arguments[0]),
    seed=0,
    verbose=0,
)
if task == "regression":
    write(automl.predict(X_test))
else:
    write(automl.predict_proba(X_test), automl.classes_)
