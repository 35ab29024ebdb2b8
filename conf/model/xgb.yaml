# XGBoost. It stops early on a part of the training rows, so n_estimators is only a ceiling.
xgb:
  classifier: xgboost.XGBClassifier
  regressor: xgboost.XGBRegressor
  needs: [blank_zeros]
  curve: max_depth
  params:
    n_estimators: 1000
    early_stopping_rounds: 30
    learning_rate: 0.02..0.3@log
    max_depth: 2..10
    subsample: 0.6..1.0
    colsample_bytree: 0.5..1.0
