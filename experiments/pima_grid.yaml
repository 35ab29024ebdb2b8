# A grid of 150 forests. Its cheap rival is `search=random search.trials=20`.
defaults:
  - override /data: pima
  - override /features: none
  - override /model: rf
  - override /search: grid

seed: 2017
metric: roc_auc
metrics: [accuracy]
data: {holdout: 0.3, stratify: false}
cv: {folds: 5, shuffle: false}
log: {trials: best}
model:
  rf:
    curve: n_estimators
    params:
      n_estimators: {one_of: [100, 250, 500, 750, 1000]}
      criterion: {one_of: [gini, entropy]}
      max_features: {one_of: [null, sqrt, log2]}
      max_depth: {one_of: [1, 3, 5, 7, 9]}
      min_samples_leaf: 1
