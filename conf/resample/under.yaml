# Leaves out rows of the larger classes at random.
step: under
