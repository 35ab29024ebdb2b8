# AdaBoost.
adaboost:
  classifier: sklearn.ensemble.AdaBoostClassifier
  regressor: sklearn.ensemble.AdaBoostRegressor
  needs: [no_blanks]
  curve: n_estimators
  params:
    n_estimators: 25..400@log
    learning_rate: 0.02..1.5@log
