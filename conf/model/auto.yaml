# @package _global_
# A portfolio across families, then search where it pays, then a greedy ensemble.
defaults:
  - /model/logistic@model
  - /model/xgb@model
  - /model/kernel_ridge@model
  - /model/spline@model
  - /model/mlp@model
  - /model/extra_trees@model
  - /model/svm@model
  - /model/knn@model
  - /model/rf@model
  - _self_

ensemble: greedy
log:
  trials: best

model:
  xgb:
    stopping_share: 0.1
    params:
      n_estimators: 3000
      early_stopping_rounds: {one_of: [30, 15, 50]}
      grow_policy: {one_of: {depthwise: {}, lossguide: {max_leaves: 8..96@log}}}
      max_bin: {one_of: [32, 256, 1024]}
      learning_rate: 0.015..0.3@log
      min_child_weight: 0.1..20.0@log
      reg_lambda: 0.1..10.0@log
      colsample_bytree: {one_of: [1.0, 0.7]}
      colsample_bynode: 0.15..1.0
  kernel_ridge:
    params:
      max_rows: {one_of: [2500, 5000]}
  mlp:
    stopping_share: 0.1
    needs: [scaled, squashed, splines, topics, no_blanks, scaled_target]
    params:
      hidden_layer_sizes: {one_of: [[128, 64], [128], [256, 128], [128, 128, 128]]}
      batch_size: {one_of: [128, 256]}
      n_iter_no_change: 5
      alpha: 1e-4..1.0@log
      learning_rate_init: 1e-3..1e-2@log
  extra_trees:
    needs: [no_blanks, unflagged]  # the others see which cells were blank
    params: {n_estimators: {one_of: [30, 80]}}
  rf:
    params: {n_estimators: {one_of: [30, 80]}}
  svm:
    calibrate: sigmoid
    params:
      C: 0.3..100.0@log
      kernel: {one_of: {rbf: {gamma: 1e-3..1.0@log}}}

# In order: what gains most for its time comes first, and the very first is quick on any table.
# An entry applies to tables within its bounds on `rows`, `classes` and `cells`. Cells are rows x
# columns x classes (1 for two classes or a number), where a text has a column for each letter.
# It learns from at most `sample` rows and `sample_cells` cells, and its family's later trials do
# as the largest of its entries. `cost` is a family's nominal cost, which rations those trials.
# `vectors` marks those for images, sound and embeddings, and `embedding` sets that of the auto step.
portfolio:
  - {model: logistic, params: {C: 1.0}, sample: 20000, sample_cells: 5e6}
  - {model: logistic, params: {C: 1.0}, sample: 20000, sample_cells: 5e7}
  - {model: svm, vectors: true, rows: [0, 5000], cost: 3, params: {C: 10.0}}
  - {model: logistic, vectors: true, params: {C: 10.0}, sample: 100000}
  - {model: logistic, vectors: true, params: {C: 0.2}, sample: 100000}
  - {model: logistic, embedding: only, params: {C: 1.0}, sample: 100000}
  - {model: logistic, embedding: without, params: {C: 1.0}, sample: 100000}
  - {model: svm, embedding: only, rows: [0, 5000], cost: 3, params: {C: 10.0}}
  - model: xgb
    cells: [0, 2e6]
    classes: [0, 4]
    params: &usual {early_stopping_rounds: 30, max_bin: 256, learning_rate: 0.08, max_depth: 6, subsample: 0.8, colsample_bynode: 0.5}
  - model: xgb
    cells: [2e6, .inf]
    classes: [0, 4]
    sample: 30000
    sample_cells: 3e6
    params: &hasty {early_stopping_rounds: 15, max_bin: 32, learning_rate: 0.25, max_depth: 6, min_child_weight: 0.1, subsample: 0.8, colsample_bynode: 0.25}
  - {model: xgb, cells: [0, 2e6], classes: [5, 30], params: *hasty}
  - model: xgb
    rows: [60000, .inf]
    classes: [0, 10]
    sample: 150000
    sample_cells: 1.5e7
    params: &brisk {early_stopping_rounds: 15, max_bin: 256, learning_rate: 0.2, max_depth: 7, subsample: 0.8, colsample_bynode: 0.5}
  - model: kernel_ridge
    rows: [0, 60000]
    sample: 25000
    sample_cells: 3e7
    params: {metric: full, nu: 0.5, bandwidth: 2.0, power: 0.7, max_rows: 2500}
  - {model: xgb, cells: [2e6, .inf], classes: [5, 10], sample: 30000, sample_cells: 3e6, params: *hasty}
  - {model: spline, params: {C: 0.3}, sample: 50000, sample_cells: 2e6}
  - model: mlp
    rows: [0, 8000]
    params: {hidden_layer_sizes: [128, 64], batch_size: 128, alpha: 0.01, learning_rate_init: 0.004}
  - model: mlp
    rows: [8001, .inf]
    sample: 50000
    params: {hidden_layer_sizes: [128, 64], batch_size: 256, alpha: 0.01, learning_rate_init: 0.004}
  - model: xgb
    cells: [0, 2e6]
    classes: [0, 4]
    params: {early_stopping_rounds: 50, max_bin: 256, learning_rate: 0.05, grow_policy: lossguide, max_leaves: 24, max_depth: 10, reg_lambda: 5.0, colsample_bytree: 0.7}
  - model: kernel_ridge
    rows: [0, 60000]
    sample: 25000
    sample_cells: 3e7
    params: {metric: diagonal, nu: 1.5, bandwidth: 0.3, power: 0.7, max_rows: 2500}
  - {model: xgb, cells: [2e6, .inf], classes: [11, 30], sample: 30000, sample_cells: 3e6, params: *hasty}
  - {model: extra_trees, rows: [0, 8000], cells: [0, 4e6], classes: [0, 30], cost: 3, params: {n_estimators: 80, max_features: 0.4, min_samples_leaf: 1}}
  - model: xgb
    cells: [0, 2e6]
    classes: [0, 10]
    params: {early_stopping_rounds: 30, max_bin: 256, learning_rate: 0.06, max_depth: 3, min_child_weight: 0.1, subsample: 0.7, colsample_bynode: 0.3}
  - model: kernel_ridge
    rows: [0, 60000]
    sample: 25000
    sample_cells: 3e7
    params: {metric: diagonal, nu: 0.5, bandwidth: 2.0, power: 0.7, max_rows: 2500}
  - model: kernel_ridge
    rows: [0, 60000]
    sample: 25000
    sample_cells: 3e7
    params: {metric: euclidean, nu: 0.5, bandwidth: 2.0, power: 0.7, max_rows: 2500}
  - model: xgb
    cells: [0, 2e6]
    classes: [0, 10]
    params: {early_stopping_rounds: 30, max_bin: 256, learning_rate: 0.05, max_depth: 9, min_child_weight: 0.1, subsample: 0.7, colsample_bynode: 0.25}
  - {model: extra_trees, rows: [8001, 20000], cells: [0, 4e6], classes: [2, 10], cost: 3, params: {n_estimators: 30, max_features: 0.4, min_samples_leaf: 1}}
  - {model: xgb, cells: [2e6, .inf], classes: [0, 30], sample: 30000, params: *hasty}
  - {model: xgb, rows: [60000, .inf], classes: [0, 30], sample: 600000, params: *brisk}
  - model: xgb
    cells: [0, 2e6]
    classes: [0, 2]
    params: {early_stopping_rounds: 30, max_bin: 1024, learning_rate: 0.06, max_depth: 7, min_child_weight: 3.0, subsample: 0.8, colsample_bynode: 0.9}
  - {model: extra_trees, rows: [0, 8000], cells: [0, 4e6], classes: [2, 30], cost: 3, params: {n_estimators: 80, max_features: 0.15, min_samples_leaf: 1}}
  - {model: logistic, params: {C: 0.05}, sample: 100000}
  - {model: knn, rows: [0, 20000], cost: 4, params: {n_neighbors: 8, weights: distance}}
  - {model: svm, rows: [0, 5000], classes: [0, 30], cost: 3, params: {C: 3.0}}
  - {model: rf, rows: [0, 20000], cells: [0, 4e6], classes: [0, 10], cost: 3, params: {n_estimators: 30, max_features: 0.3, min_samples_leaf: 3}}
  - {model: xgb, rows: [60000, .inf], classes: [0, 30], params: *brisk}
  - {model: xgb, cells: [2e6, .inf], classes: [0, 30], params: *usual}
  - model: kernel_ridge
    rows: [2500, .inf]
    sample: 50000
    sample_cells: 3e7
    params: {metric: full, nu: 0.5, bandwidth: 2.0, power: 0.7, max_rows: 5000}
