# Linear discriminant analysis.
lda:
  classifier: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
  needs: [scaled, dense, no_blanks]
  curve: shrinkage
  params:
    solver: lsqr
    shrinkage: 0.0..1.0
