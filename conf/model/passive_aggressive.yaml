# Passive-aggressive updates; eta0 is the aggressiveness that papers call C.
passive_aggressive:
  classifier: sklearn.linear_model.SGDClassifier
  regressor: sklearn.linear_model.SGDRegressor
  needs: [scaled, no_blanks, scaled_target]
  curve: eta0
  classifier_params: {loss: hinge, eta0: 1.0}
  regressor_params: {loss: epsilon_insensitive, eta0: 1.0}
  params:
    penalty: null
    learning_rate: pa1
    eta0: 1e-3..1.0@log
