# LightGBM, stopped early. Needs: pip install '.[lightgbm]'
lightgbm:
  classifier: lightgbm.LGBMClassifier
  regressor: lightgbm.LGBMRegressor
  needs: []
  curve: num_leaves
  params:
    n_estimators: 1000
    early_stopping_rounds: 30
    learning_rate: 0.02..0.3@log
    num_leaves: 4..128@log
    min_child_samples: 2..60@log
    colsample_bytree: 0.5..1.0
