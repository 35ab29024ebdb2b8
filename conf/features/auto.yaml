# Encodes, fills and scales each column as the model needs.
auto: {step: auto}
