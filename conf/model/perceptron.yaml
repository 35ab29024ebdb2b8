# The perceptron.
perceptron:
  classifier: sklearn.linear_model.Perceptron
  needs: [scaled, no_blanks]
  curve: alpha
  params:
    penalty: {one_of: [l2, l1]}
    alpha: 1e-6..1e-2@log
