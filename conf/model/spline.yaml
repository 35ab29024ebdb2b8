# An additive model: logistic or ridge regression that can bend along each number.
spline:
  classifier: sklearn.linear_model.LogisticRegression
  regressor: harness.penalised_regression
  needs: [scaled, squashed, no_blanks, splines]
  curve: C
  classifier_params: {tol: 1e-3}
  params:
    max_iter: 1000
    C: 1e-2..10.0@log
