# Nearest neighbours; k is capped by the number of training rows.
knn:
  classifier: sklearn.neighbors.KNeighborsClassifier
  regressor: sklearn.neighbors.KNeighborsRegressor
  needs: [scaled, squashed, topics, no_blanks]
  curve: n_neighbors
  params:
    n_neighbors: 1..50@log
    weights: {one_of: [uniform, distance]}
