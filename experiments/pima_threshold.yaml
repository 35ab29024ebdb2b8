# Logistic regression, cut where sensitivity equals specificity on out-of-fold predictions.
defaults:
  - override /data: pima
  - override /model: logistic
  - override /search: defaults

metric: roc_auc
metrics: [accuracy, recall]
data: {holdout: 0.3, stratify: false}
threshold: equal
