# Gaussian naive Bayes.
gaussian_nb:
  classifier: sklearn.naive_bayes.GaussianNB
  needs: [scaled, dense, no_blanks]
  curve: var_smoothing
  params:
    var_smoothing: 1e-9..1.0@log
