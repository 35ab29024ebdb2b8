# Three models under a logistic one, with weighted votes beside it.
defaults:
  - override /data: pima
  - override /model: [knn, rf, gradient_boosting]
  - override /search: defaults

metric: accuracy
metrics: [roc_auc]
ensemble:
  - stack
  - {method: vote_soft, weights: {knn: 1, rf: 2, gradient_boosting: 2}}
  - {method: vote_hard, weights: {knn: 2, rf: 3, gradient_boosting: 2}}
