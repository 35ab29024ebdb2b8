# A random forest tuned by TPE. No trial is raced, so each one has its model and curves.
defaults:
  - override /data: titanic
  - override /features: titanic
  - override /model: rf

metric: roc_auc
metrics: [accuracy]
search: {race: false}
model:
  rf:
    curve: max_depth
    params:
      n_estimators: 100
      max_depth: 3..12
      min_samples_leaf: 1..10@log
