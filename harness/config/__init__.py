"""From Hydra YAML and command-line words to an Experiment."""
