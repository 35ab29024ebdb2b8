# Gaussian process with an RBF kernel. Its time grows with the cube of the rows.
gaussian_process:
  classifier: sklearn.gaussian_process.GaussianProcessClassifier
  regressor: sklearn.gaussian_process.GaussianProcessRegressor
  needs: [scaled, dense, no_blanks, scaled_target]
  curve: kernel__length_scale
  regressor_params: {alpha: 0.1}  # the default assumes a target without noise
  params:
    kernel: {_target_: sklearn.gaussian_process.kernels.RBF, length_scale_bounds: fixed}
    kernel__length_scale: 0.5..20.0@log
