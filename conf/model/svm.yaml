# Support vector machine. For probabilities, set `calibrate: sigmoid`.
svm:
  classifier: sklearn.svm.SVC
  regressor: sklearn.svm.SVR
  needs: [scaled, no_blanks, scaled_target]
  curve: C
  params:
    C: 1e-2..1e3@log
    kernel:
      one_of:
        rbf: {gamma: 1e-4..1.0@log}
