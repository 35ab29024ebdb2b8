# Kernel ridge regression with a learnt distance. It chooses its own penalty.
kernel_ridge:
  classifier: harness.KernelRidgeClassifier
  regressor: harness.KernelRidgeRegressor
  needs: [scaled, squashed, dense, no_blanks]
  curve: bandwidth
  params:
    metric: {one_of: [diagonal, full, euclidean]}
    nu: {one_of: [0.5, 1.5]}
    bandwidth: 0.2..4.0@log
    power: 0.3..1.0
