"""The validated, frozen form of a config."""
