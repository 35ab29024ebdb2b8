# XGBoost on the problem and folds of titanic_rf, raced.
defaults:
  - override /data: titanic
  - override /features: titanic
  - override /model: xgb

metric: roc_auc
metrics: [accuracy]
search: {trials: 30, race: true}
