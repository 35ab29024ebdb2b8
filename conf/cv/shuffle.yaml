kind: shuffle
