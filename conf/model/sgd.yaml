# A linear model fitted by stochastic gradient descent; `loss: log_loss` gives probabilities.
sgd:
  classifier: sklearn.linear_model.SGDClassifier
  regressor: sklearn.linear_model.SGDRegressor
  needs: [scaled, no_blanks, scaled_target]
  curve: alpha
  params:
    alpha: 1e-5..1e-1@log
    penalty: {one_of: [l2, l1, elasticnet]}
