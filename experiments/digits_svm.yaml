# Pixels, principal components or an Isomap embedding, before an SVM with a choice of kernels.
defaults:
  - override /data: digits
  - override /features: none
  - override /model: svm

metric: accuracy
search: {trials: 20}
log: {trials: best}
features:
  scale: {step: max_abs_scale}
  reduce:
    one_of:
      none: null
      pca: {step: pca, n_components: 10..40}
      isomap: {step: isomap, n_components: 20, n_neighbors: 15}
model:
  svm:
    params:
      C: 0.1..100.0@log
      kernel:
        one_of:
          linear: {}
          rbf: {gamma: 1e-3..1.0@log}
          poly: {degree: 2..4}
