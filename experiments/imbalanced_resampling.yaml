# One tree under each way of resampling. Only a fold's training rows are resampled.
defaults:
  - override /data: imbalanced
  - override /features: none
  - override /model: tree
  - override /search: grid

seed: 2017
metric: roc_auc
metrics: [recall, precision]
resample:
  step: {one_of: [none, under, over, smote]}
model:
  tree:
    params: {max_depth: null, min_samples_leaf: 1}
