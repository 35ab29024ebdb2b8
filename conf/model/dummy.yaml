# Ignores the features: the classes' shares and the commonest class, or the mean.
dummy:
  classifier: sklearn.dummy.DummyClassifier
  regressor: sklearn.dummy.DummyRegressor
  needs: [raw]
  params: {}
