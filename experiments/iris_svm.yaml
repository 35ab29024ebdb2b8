# The smallest grid: two kernels by three values of C.
defaults:
  - override /data: iris
  - override /features: none
  - override /model: svm
  - override /search: grid

metric: accuracy
model:
  svm:
    params:
      C: {one_of: [1, 5, 10]}
      kernel: {one_of: [linear, rbf]}
