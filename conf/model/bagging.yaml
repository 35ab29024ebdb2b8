# Bagged decision trees.
bagging:
  classifier: sklearn.ensemble.BaggingClassifier
  regressor: sklearn.ensemble.BaggingRegressor
  needs: []
  curve: n_estimators
  params:
    n_estimators: 10..200@log
    max_samples: 0.1..1.0
