"""Writing studies to MLflow and reading its registry."""
