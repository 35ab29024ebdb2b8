"""The feature steps that a config can name."""
