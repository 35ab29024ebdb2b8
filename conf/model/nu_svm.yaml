# Support vector machine set by nu, which is lowered where a rare class makes it infeasible.
nu_svm:
  classifier: sklearn.svm.NuSVC
  regressor: sklearn.svm.NuSVR
  needs: [scaled, no_blanks, scaled_target]
  curve: nu
  params:
    nu: 0.05..0.5
    gamma: 1e-3..1.0@log
