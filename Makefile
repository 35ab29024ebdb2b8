PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint

demo: $(VENV)/.has-test
	$(BIN)/python -m harness experiment=titanic_rf

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto --dist loadfile

# Also needs Chromium and PostgreSQL; .ci/run shows how to get them.
test-slow: $(VENV)/.has-dev $(VENV)/.has-pretrained
	$(BIN)/python -m pytest -m slow -n 2 --dist loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs harness with one of the extras in pyproject.toml.
$(VENV)/.has-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
