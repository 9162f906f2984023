name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, programs: .venv/Scripts }
          - { os: macos-latest, programs: .venv/bin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python scripts/bootstrap.py development
      # Without CI, the tests that need Postgres skip. Some tests read their own files in the default encoding.
      - run: CI='' PYTHONUTF8=1 ${{ matrix.programs }}/python -m pytest -n 2
