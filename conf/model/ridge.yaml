# Ridge regression; as a classifier it gives scores but no probabilities.
ridge:
  classifier: sklearn.linear_model.RidgeClassifier
  regressor: sklearn.linear_model.Ridge
  needs: [scaled, no_blanks]
  curve: alpha
  params:
    alpha: 1e-3..1e3@log
