# The isolated environment of `mlflow run`. With no `python` key, it takes the version that
# runs MLflow, which is already installed.
dependencies:
  - .
