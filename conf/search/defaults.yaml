method: defaults
