# What a model has to beat: a coin, the majority class, and rules that fit on a napkin.
defaults:
  - override /data: titanic
  - override /features: titanic
  - override /model: [coin_flip, dummy, rules]
  - override /search: defaults

metric: accuracy
data: {holdout: 0}
cv: {folds: 9}  # of 99 passengers each, so the mean is the share of all 891
model:
  rules:
    params:
      rules:
        - {when: Sex == 'female' and Pclass == 3 and Embarked == 'S' and Fare > 8, then: 0}
        - {when: Sex == 'female', then: 1}
        - {when: Title == 'Master', then: 1}
      otherwise: 0
