# The isolated environment of `mlflow run`.
python: "3.11"
dependencies:
  - .
