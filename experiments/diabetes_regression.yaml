# Linear models against trees on a numeric target.
defaults:
  - override /data: diabetes
  - override /model: [ridge, lasso, elastic_net, tree, rf, gradient_boosting]

metrics: [r2]
search: {per_family: 5, race: false}
log: {trials: best}
