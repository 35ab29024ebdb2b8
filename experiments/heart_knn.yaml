# A formula, selection and PCA before nearest neighbours. Try search=random and search=halving too.
defaults:
  - override /data: heart
  - override /features: none
  - override /model: knn
  - override /search: grid

metric: accuracy
metrics: [roc_auc]
cv: {folds: 10}
log: {trials: best}
features:
  design:
    step: formula
    formula: >-
      scale(age) + sex + C(cp) + scale(trestbps) + scale(chol) + fbs + C(restecg)
      + scale(thalach) + exang + scale(oldpeak) + C(slope) + center(ca) + C(thal)
  select: {step: select_k_best, score_func: f_test, k: {one_of: [8, 12, all]}}
  pca: {step: pca, n_components: {one_of: [4, 8]}, whiten: {one_of: [false, true]}}
model:
  knn:
    params:
      n_neighbors: {one_of: [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23]}
