# The progression of diabetes after a year in 442 patients (Efron et al.).
loader: sklearn.datasets.load_diabetes
target: target
