# The same model and folds as titanic_logistic_minimal, with engineered features.
defaults:
  - override /data: titanic
  - override /features: none
  - override /model: logistic

metric: accuracy
data: {holdout: 0}
cv: {folds: 10}
search: {trials: 30}
log: {trials: best}
features:
  Title: {step: extract, columns: Name, pattern: ',\s*([^.]+)\.'}
  rare_titles: {step: rare, columns: Title, min_count: 10}
  FamilySize: {step: derive, expression: SibSp + Parch + 1}
  keep: {step: keep, columns: [Pclass, Sex, Age, Fare, Embarked, Title, FamilySize]}
  fill_age: {step: impute, columns: Age, strategy: mean, by: Title, flag: true}
  fill_port: {step: impute, columns: Embarked}
  age_groups: {step: bins, columns: Age, edges: [12, 50]}
  fare: {step: box_cox, columns: Fare, shift: 1}
  dummies: {step: one_hot, columns: [Pclass, Sex, Age, Embarked, Title], drop: if_binary}
  scale: {step: min_max_scale, clip: true}
  products: {step: polynomial, degree: 2}
  varying: {step: variance_threshold}  # products of one category's levels are always 0
  select: {step: select_k_best, score_func: chi2, k: 5..150@log}
model:
  logistic:
    params:
      C: 0.1..30.0@log
