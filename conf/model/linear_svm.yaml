# Linear support vector machine, far quicker than svm on large tables.
linear_svm:
  classifier: sklearn.svm.LinearSVC
  regressor: sklearn.svm.LinearSVR
  needs: [scaled, no_blanks, scaled_target]
  curve: C
  regressor_params: {loss: squared_epsilon_insensitive}  # the plain loss seldom converges
  params:
    C: 1e-3..1e2@log
