# One decision tree.
tree:
  classifier: sklearn.tree.DecisionTreeClassifier
  regressor: sklearn.tree.DecisionTreeRegressor
  needs: []
  curve: max_depth
  params:
    max_depth: 2..20@log
    min_samples_leaf: 1..30@log
