"""The kinds of column, and the steps that turn a table into an estimator's input."""
