"""Tune, track and compare models on tables, with scores you can trust."""

__version__ = "0.1.0"
