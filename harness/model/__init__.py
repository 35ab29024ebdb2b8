"""Fitting estimators, and the fitted model that users load."""
