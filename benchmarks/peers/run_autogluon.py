"""AutoGluon's best_quality preset with its boosting libraries; no stacking, no neural nets."""

from answers import X_test, arguments, target, task, train, write
from autogluon.tabular import TabularPredictor

metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
predictor = TabularPredictor(target, problem_type=task, eval_metric=metric, verbosity=0).fit(
    train,
    time_limit=float(arguments[0]),
    presets="best_quality",
    num_stack_levels=0,
    dynamic_stacking=False,
    excluded_model_types=["NN_TORCH", "FASTAI"],
)
if task == "regression":
    write(predictor.predict(X_test))
else:
    probabilities = predictor.predict_proba(X_test)
    write(probabilities, probabilities.columns)
