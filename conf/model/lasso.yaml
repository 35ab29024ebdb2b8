# Least squares with an L1 penalty.
lasso:
  regressor: sklearn.linear_model.Lasso
  needs: [scaled, no_blanks, scaled_target]
  curve: alpha
  regressor_params: {alpha: 0.01}  # the default of 1 would zero every weight of a scaled target
  params:
    max_iter: 10000
    alpha: 1e-4..1.0@log
