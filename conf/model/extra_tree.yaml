# One tree with random split points.
extra_tree:
  classifier: sklearn.tree.ExtraTreeClassifier
  regressor: sklearn.tree.ExtraTreeRegressor
  needs: []
  curve: max_depth
  params:
    max_depth: 2..20@log
    min_samples_leaf: 1..30@log
