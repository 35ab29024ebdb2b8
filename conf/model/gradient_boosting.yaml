# Gradient boosting with exact splits; hist_gradient_boosting is quicker on large tables.
gradient_boosting:
  classifier: sklearn.ensemble.GradientBoostingClassifier
  regressor: sklearn.ensemble.GradientBoostingRegressor
  needs: [no_blanks]
  curve: n_estimators
  params:
    n_estimators: 30..300@log
    learning_rate: 0.02..0.3@log
    max_depth: 2..6
