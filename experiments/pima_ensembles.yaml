# One tree against the ways of combining many. XGBoost stops early.
defaults:
  - override /data: pima
  - override /model: [tree, bagging, rf, extra_trees, adaboost, gradient_boosting, xgb]
  - override /search: defaults

metric: accuracy
metrics: [roc_auc]
