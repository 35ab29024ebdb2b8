"""A study's stages: load, split, optimize, combine, assess."""
