# scikit-learn's histogram boosting, stopped early on a part of the training rows.
hist_gradient_boosting:
  classifier: sklearn.ensemble.HistGradientBoostingClassifier
  regressor: sklearn.ensemble.HistGradientBoostingRegressor
  needs: [dense]
  curve: max_leaf_nodes
  params:
    max_iter: 1000
    early_stopping: true
    n_iter_no_change: 20
    learning_rate: 0.03..0.3@log
    max_leaf_nodes: 4..128@log
    min_samples_leaf: 2..60@log
