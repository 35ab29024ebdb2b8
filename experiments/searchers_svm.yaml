# For `duel`: a support vector regressor on Friedman's first problem, where its defaults do badly.
defaults:
  - override /model: svm

data:
  loader: sklearn.datasets.make_friedman1
  options: {n_samples: 400, n_features: 6, noise: 0.5, random_state: 0}
search: {trials: 27, race: false}  # a grid of three values a parameter
log: {trials: best}
model:
  svm:
    params:
      C: 0.1..300.0@log
      epsilon: 1e-2..1.0@log
