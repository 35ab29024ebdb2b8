# Four classic methods on eight tables that need no download. Run it with:
#   python -m harness benchmark classics
tables:
  pima: [data=pima]
  titanic: [data=titanic]
  heart: [data=heart]
  imbalanced: [data=imbalanced]
  breast cancer: [data.loader=sklearn.datasets.load_breast_cancer, data.target=target]
  iris: [data=iris]
  wine: [data.loader=sklearn.datasets.load_wine, data.target=target]
  digits: [data=digits]
methods:
  logistic: [model=logistic]
  neighbours: [model=knn]
  tree: [model=tree]
  forest: [model=rf]
seeds: [0, 1, 2]
common: [metric=balanced_accuracy, search.trials=8]
