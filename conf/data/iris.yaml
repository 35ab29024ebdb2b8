# Fisher's 150 irises.
loader: sklearn.datasets.load_iris
target: target
