name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: brew install tmux
      - run: make wheel
      # Without CI, the tests that need Chromium or a hook manager are skipped.
      - run: env -u CI make test test-tcp

  windows:
    runs-on: windows-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m venv .venv
      - run: .venv\Scripts\pip install -e ".[dev]"
      - run: .venv\Scripts\ticketd demo
      - run: .venv\Scripts\python -m tests.windows.suite
        env:
          CI: ""
