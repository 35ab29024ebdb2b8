"""Turning cells into numbers, dates and labels. Stored models carry this package with them."""
