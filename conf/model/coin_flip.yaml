# Guesses a class at random.
coin_flip:
  classifier: sklearn.dummy.DummyClassifier
  needs: [raw]
  params:
    strategy: uniform
