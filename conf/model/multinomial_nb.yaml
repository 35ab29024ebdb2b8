# Multinomial naive Bayes, for counts such as words.
multinomial_nb:
  classifier: sklearn.naive_bayes.MultinomialNB
  needs: [non_negative, no_blanks]
  curve: alpha
  params:
    alpha: 1e-2..1e1@log
