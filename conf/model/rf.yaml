# Random forest.
rf:
  classifier: sklearn.ensemble.RandomForestClassifier
  regressor: sklearn.ensemble.RandomForestRegressor
  needs: []
  curve: min_samples_leaf
  params:
    max_features: 0.1..1.0
    min_samples_leaf: 1..20@log
