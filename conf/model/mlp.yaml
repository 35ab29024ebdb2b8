# A neural network stopped early. A list such as [64, 32] gives more hidden layers.
mlp:
  classifier: sklearn.neural_network.MLPClassifier
  regressor: sklearn.neural_network.MLPRegressor
  needs: [scaled, squashed, topics, no_blanks, scaled_target]
  curve: alpha
  params:
    hidden_layer_sizes: 16..256@log
    alpha: 1e-4..10.0@log
    learning_rate_init: 1e-3..2e-2@log
    max_iter: 500
    early_stopping: true
