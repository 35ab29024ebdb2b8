# The linear model for the task: logistic regression, or ridge regression with alpha = 1 / C.
linear:
  classifier: sklearn.linear_model.LogisticRegression
  regressor: harness.penalised_regression
  needs: [scaled, no_blanks]
  curve: C
  params:
    max_iter: 1000
    C: 1e-3..1e3@log
