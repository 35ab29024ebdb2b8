# A grid over one tree's criterion and depth, with and without recursive feature elimination.
defaults:
  - override /data: titanic
  - override /features: titanic_binned
  - override /model: tree
  - override /cv: shuffle
  - override /search: grid

metric: roc_auc
metrics: [accuracy]
data: {holdout: 0}
cv: {folds: 10, train_size: 0.6, test_size: 0.3}
log: {trials: best}
features:
  eliminate:
    one_of:
      skip: null
      rfe: {step: rfe_cv, estimator: sklearn.tree.DecisionTreeClassifier, cv: 3}
model:
  tree:
    params:
      criterion: {one_of: [gini, entropy]}
      max_depth: {one_of: [2, 4, 6, 8, 10, null]}
      min_samples_leaf: 1
