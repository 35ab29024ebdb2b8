# Extremely randomised trees.
extra_trees:
  classifier: sklearn.ensemble.ExtraTreesClassifier
  regressor: sklearn.ensemble.ExtraTreesRegressor
  needs: []
  curve: min_samples_leaf
  params:
    max_features: 0.1..1.0
    min_samples_leaf: 1..20@log
