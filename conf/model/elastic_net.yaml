# Least squares with both L1 and L2 penalties.
elastic_net:
  regressor: sklearn.linear_model.ElasticNet
  needs: [scaled, no_blanks, scaled_target]
  curve: alpha
  regressor_params: {alpha: 0.01}  # the default of 1 would zero most weights of a scaled target
  params:
    max_iter: 10000
    alpha: 1e-4..1.0@log
    l1_ratio: 0.1..0.9
