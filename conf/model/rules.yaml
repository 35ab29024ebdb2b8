# Rules that you write under params.rules, each as {when: Age < 10, then: 1}; the first that holds wins.
rules:
  classifier: harness.pipeline.rules.RuleClassifier
  regressor: harness.pipeline.rules.RuleRegressor
  needs: [raw]
  params:
    rules: null
    otherwise: null
