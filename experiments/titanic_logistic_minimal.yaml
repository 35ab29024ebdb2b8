# Logistic regression on six raw columns, with its learning curve and a validation curve over C.
defaults:
  - override /data: titanic
  - override /features: none
  - override /model: logistic
  - override /search: defaults

metric: accuracy
data: {holdout: 0}
cv: {folds: 10}
features:
  keep: {step: keep, columns: [Pclass, Sex, Age, SibSp, Parch, Fare]}
log:
  curve: C
  curve_values: [0.001, 0.01, 0.1, 1, 10, 100]
