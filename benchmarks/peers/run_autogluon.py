"""A preset of AutoGluon, with its boosting libraries and neural nets, and no stacking."""

from answers import X_test, arguments, target, task, train, write
from autogluon.tabular import TabularPredictor

seconds, preset = arguments
metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
predictor = TabularPredictor(target, problem_type=task, eval_metric=metric, verbosity=0).fit(
    train, time_limit=float(seconds), presets=preset, num_stack_levels=0, dynamic_stacking=False
)
print(predictor.leaderboard().to_string())
if task == "regression":
    write(predictor.predict(X_test))
else:
    probabilities = predictor.predict_proba(X_test)
    write(probabilities, probabilities.columns)
