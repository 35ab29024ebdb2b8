# Twelve families tuned one by one, then a hard and a soft vote of each one's best. To submit:
#   python -m harness predict model=titanic_voting@champion input=harness:titanic_test output=submission.csv
defaults:
  - override /data: titanic
  - override /features: titanic_binned
  - override /model:
      - adaboost
      - bagging
      - extra_trees
      - gradient_boosting
      - rf
      - gaussian_process
      - logistic
      - bernoulli_nb
      - gaussian_nb
      - knn
      - svm
      - xgb

metric: accuracy
search: {per_family: 5, race: false}
ensemble: [vote_hard, vote_soft]
log: {trials: best}
model:
  svm: {calibrate: sigmoid}  # a soft vote needs probabilities
