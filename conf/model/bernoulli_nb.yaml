# Bernoulli naive Bayes. Scaled, each number counts as above or below its mean.
bernoulli_nb:
  classifier: sklearn.naive_bayes.BernoulliNB
  needs: [scaled, no_blanks]
  curve: alpha
  params:
    alpha: 1e-2..1e2@log
