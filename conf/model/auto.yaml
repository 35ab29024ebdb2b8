# @package _global_
# A portfolio across families, then search where it pays, then a greedy ensemble.
defaults:
  - /model/logistic@model
  - /model/xgb@model
  - /model/mlp@model
  - /model/extra_trees@model
  - /model/svm@model
  - /model/knn@model
  - /model/rf@model
  - _self_

ensemble: greedy
refit: folds
log:
  trials: best

model:
  svm:
    calibrate: sigmoid

portfolio:
  - {model: logistic, params: {C: 1.0}}
  - {model: xgb, params: {learning_rate: 0.1, max_depth: 6, subsample: 0.8, colsample_bytree: 0.7}}
  - {model: mlp, cost: 2, params: {hidden_layer_sizes: 128, alpha: 0.01, learning_rate_init: 0.003}}
  - {model: extra_trees, cost: 2, most_rows: 50000, params: {max_features: 0.6, min_samples_leaf: 2}}
  - {model: knn, most_rows: 20000, params: {n_neighbors: 15, weights: distance}}
  - {model: svm, cost: 3, most_rows: 5000, params: {C: 3.0}}
  - {model: rf, cost: 3, most_rows: 20000, params: {max_features: 0.4, min_samples_leaf: 3}}
