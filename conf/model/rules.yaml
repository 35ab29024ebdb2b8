# Rules that you write under params.rules, each as {when: Age < 10, then: 1}; the first that holds wins.
rules:
  classifier: harness.RuleClassifier
  regressor: harness.RuleRegressor
  needs: [raw]
  params:
    rules: null
    otherwise: null
