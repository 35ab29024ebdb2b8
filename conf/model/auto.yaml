# @package _global_
# A portfolio across families, then search where it pays, then a greedy ensemble.
defaults:
  - /model/logistic@model
  - /model/xgb@model
  - /model/knn@model
  - /model/mlp@model
  - /model/extra_trees@model
  - /model/svm@model
  - /model/rf@model
  - _self_

ensemble: greedy
search:
  z: 1.0  # a near miss may still be of use to the ensemble
log:
  trials: best

model:
  xgb:
    stopping_share: 0.1
    params:
      n_estimators: 2000
      max_bin: {one_of: [64, 256]}
      learning_rate: 0.02..0.3@log
      min_child_weight: 0.1..20.0@log
      reg_lambda: 0.1..10.0@log
      colsample_bytree: 1.0
      colsample_bynode: 0.15..1.0
  mlp:
    stopping_share: 0.1
    params:
      hidden_layer_sizes: {one_of: [[128, 64], [128], [256, 128]]}
      batch_size: {one_of: [128, 256]}
      n_iter_no_change: 8
      alpha: 1e-4..1.0@log
      learning_rate_init: 1e-3..1e-2@log
  extra_trees:
    params: {n_estimators: {one_of: [30, 100]}}
  rf:
    params: {n_estimators: {one_of: [30, 100]}}
  svm:
    calibrate: sigmoid
    params:
      C: 0.3..100.0@log
      kernel: {one_of: {rbf: {gamma: 1e-3..1.0@log}}}

# In order: cheapest and likeliest first. An entry applies to tables within its bounds on `rows`
# and on `cells`, which is rows x columns x classes (1 for two classes or a number). With `sample`
# it learns from that many rows. `cost` is a family's nominal cost, which rations its later trials.
# `vectors` marks those for images, sound and embeddings, and `embedding` sets that of the auto step.
portfolio:
  - {model: logistic, params: {C: 1.0}, sample: 100000}
  - {model: svm, vectors: true, rows: [0, 5000], cost: 3, params: {C: 10.0}}
  - {model: logistic, vectors: true, params: {C: 10.0}, sample: 100000}
  - {model: logistic, vectors: true, params: {C: 0.2}, sample: 100000}
  - {model: logistic, embedding: only, params: {C: 1.0}, sample: 100000}
  - {model: logistic, embedding: without, params: {C: 1.0}, sample: 100000}
  - model: xgb
    cells: [2e6, .inf]
    rows: [100000, .inf]
    sample: 30000
    params: &hasty {max_bin: 64, learning_rate: 0.3, max_depth: 6, subsample: 0.8, colsample_bynode: 0.4}
  - model: xgb
    cells: [0, 2e6]
    params: &usual {max_bin: 256, learning_rate: 0.08, max_depth: 6, subsample: 0.8, colsample_bynode: 0.5}
  - {model: knn, rows: [0, 20000], cost: 2, params: {n_neighbors: 8, weights: distance}}
  - {model: xgb, rows: [100000, .inf], cells: [2e6, .inf], sample: 150000, params: *hasty}
  - model: mlp
    rows: [0, 8000]
    params: {hidden_layer_sizes: [128, 64], batch_size: 128, alpha: 0.01, learning_rate_init: 0.003}
  - model: mlp
    rows: [8001, .inf]
    cost: 2
    sample: 50000
    params: {hidden_layer_sizes: [128, 64], batch_size: 256, alpha: 0.01, learning_rate_init: 0.006}
  - model: xgb
    cells: [0, 2e6]
    params: {max_bin: 256, learning_rate: 0.07, max_depth: 8, reg_lambda: 0.3, subsample: 0.7, colsample_bynode: 0.9}
  - {model: extra_trees, rows: [0, 2000], params: {n_estimators: 100, max_features: 0.6, min_samples_leaf: 1}}
  - {model: extra_trees, rows: [2001, 20000], cost: 3, params: {n_estimators: 30, max_features: 0.6, min_samples_leaf: 2}}
  - {model: xgb, cells: [2e6, .inf], params: *hasty}
  - model: xgb
    cells: [0, 2e6]
    params: {max_bin: 64, learning_rate: 0.04, max_depth: 4, min_child_weight: 0.1, reg_lambda: 0.1, subsample: 0.65, colsample_bynode: 0.2}
  - model: xgb
    cells: [0, 2e6]
    params: {max_bin: 256, learning_rate: 0.06, max_depth: 10, min_child_weight: 3.0, subsample: 0.75, colsample_bynode: 0.3}
  - {model: svm, rows: [0, 5000], cost: 3, params: {C: 3.0}}
  - {model: logistic, params: {C: 0.05}, sample: 100000}
  - {model: xgb, cells: [2e6, .inf], params: *usual}
  - {model: rf, rows: [0, 20000], cost: 3, params: {n_estimators: 30, max_features: 0.3, min_samples_leaf: 3}}
