kind: repeated
