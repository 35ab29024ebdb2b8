# For `duel`: an SVM, whose good settings are a narrow ridge in a wide space.
defaults:
  - override /data: pima
  - override /model: svm

metric: roc_auc
search: {trials: 36, race: false}
log: {trials: best}
