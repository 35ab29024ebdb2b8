# Support vector machine set by nu, which must stay below twice the rarest class's share.
nu_svm:
  classifier: sklearn.svm.NuSVC
  regressor: sklearn.svm.NuSVR
  needs: [scaled, no_blanks, scaled_target]
  curve: nu
  params:
    nu: 0.05..0.5
    gamma: 1e-3..1.0@log
