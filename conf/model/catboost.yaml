# CatBoost, stopped early. Needs: pip install '.[catboost]'
catboost:
  classifier: catboost.CatBoostClassifier
  regressor: catboost.CatBoostRegressor
  needs: []
  curve: depth
  params:
    iterations: 1000
    early_stopping_rounds: 30
    learning_rate: 0.03..0.3@log
    depth: 3..8
    l2_leaf_reg: 1.0..10.0@log
