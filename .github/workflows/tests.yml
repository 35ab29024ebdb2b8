name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  MLFLOW_DISABLE_TELEMETRY: "true"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install OpenMP, which XGBoost needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install --constraint constraints.txt --editable ".[test]"

      # One command a step: PowerShell only reports the status of a script's last one.
      - run: python -m harness experiment=titanic_rf search.trials=4
      - run: python -m harness predict model=titanic_rf@champion input=harness:titanic_test
      - run: python -m harness reproduce titanic_rf

      - name: Run the quick tests
        if: runner.os == 'Linux'
        run: python -m pytest -n auto --dist loadfile
      - name: Run the quick tests that need no POSIX signals or permissions
        if: runner.os != 'Linux'
        run: >-
          python -m pytest -n auto --dist loadfile
          tests/test_platforms.py tests/api tests/config tests/model tests/space
