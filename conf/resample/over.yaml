# Repeats rows of the smaller classes at random.
step: over
