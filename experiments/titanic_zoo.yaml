# 22 classifiers at their defaults, on ten shuffled splits.
defaults:
  - override /data: titanic
  - override /features: titanic_binned
  - override /cv: shuffle
  - override /search: defaults
  - override /model:
      - adaboost
      - bagging
      - extra_trees
      - gradient_boosting
      - rf
      - gaussian_process
      - logistic
      - passive_aggressive
      - ridge
      - sgd
      - perceptron
      - bernoulli_nb
      - gaussian_nb
      - knn
      - svm
      - nu_svm
      - linear_svm
      - tree
      - extra_tree
      - lda
      - qda
      - xgb

metric: accuracy
data: {holdout: 0}
cv: {folds: 10, train_size: 0.6, test_size: 0.3}
log: {trials: best}
