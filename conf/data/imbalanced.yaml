# A generated table of 5,000 rows, 514 of them positive.
loader: sklearn.datasets.make_classification
options:
  n_samples: 5000
  n_features: 2
  n_informative: 2
  n_redundant: 0
  weights: [0.9, 0.1]
  random_state: 2017
target: target
