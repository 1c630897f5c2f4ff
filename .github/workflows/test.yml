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
    container:
      image: python:3.11-bookworm
      # Something must collect the detached processes that the tests end.
      # bubblewrap, which .ci/run installs, needs to make namespaces and mounts.
      options: --init --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test runs the first release, from the history.
          fetch-depth: 0
      # markdownlint needs a newer node than Debian's.
      - uses: actions/setup-node@v4
        with:
          node-version: "20"
      # .ci/run gets ntfy and actionlint with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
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
      - run: .venv\Scripts\pip install ".[dev]"
      - run: .venv\Scripts\mypy
      - run: .venv\Scripts\ticketd demo
      - run: .venv\Scripts\python -m tests.windows.suite
        env:
          CI: ""
