from pathlib import Path

from harness.config.compose import compose_experiment


def compose(*words):
    return compose_experiment(words)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")
