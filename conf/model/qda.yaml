# Quadratic discriminant analysis, shrunk so that collinear columns do not break it.
qda:
  classifier: sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis
  needs: [scaled, dense, no_blanks]
  curve: shrinkage
  classifier_params: {shrinkage: 0.01}
  params:
    solver: eigen
    shrinkage: 0.01..1.0@log
