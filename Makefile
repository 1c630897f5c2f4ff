PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# Tests spend much of their time waiting for other processes, so there are more workers than cores.
WORKERS ?= $(shell $(PYTHON) -c "import os; print(os.cpu_count() * 3 // 2)")
PYTEST = $(BIN)/pytest -q -n $(WORKERS) --dist worksteal
export PATH := $(BIN):$(PATH)

.PHONY: demo test quick check test-tcp test-windows test-hosts test-forge test-page soak bench wheel

demo: .venv/run.stamp
	@$(BIN)/ticketd demo

test: check
	$(PYTEST)

# For the inner loop: without the tests that take seconds each.
quick: check
	$(PYTEST) -m "not slow"

check: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The daemon's scenarios again, with every daemon on loopback TCP.
test-tcp: .venv/dev.stamp
	$(PYTEST) --tcp tests/daemon tests/scenarios -k "socket or test_server"

# Builds Windows Python and git under Wine the first time. Needs Debian 12 and micromamba.
test-windows: .venv/dev.stamp
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	tests/windows/run

# Drives the real Claude Code, Codex and Gemini CLI, which it installs from npm, against mocks of their APIs.
test-hosts: .venv/dev.stamp
	TICKETD_TEST_HOSTS=1 $(PYTEST) tests/real_hosts

# The page's main flows in Firefox, and a long monkey run. It needs firefox-esr and geckodriver.
test-page: .venv/dev.stamp
	TICKETD_TEST_PAGE=1 $(BIN)/pytest -q tests/web/test_firefox.py tests/web/test_monkey.py

# Remote mode and pull requests against a real Gitea on loopback. It and tea come from conda-forge, unless GITEA and TEA name them.
GITEA ?= $(CURDIR)/.venv/gitea/bin/gitea
TEA ?= $(CURDIR)/.venv/tea/bin/tea
test-forge: .venv/dev.stamp
	test -x $(GITEA) || micromamba create -y -q -p $(CURDIR)/.venv/gitea -c conda-forge gitea
	test -x $(TEA) || micromamba create -y -q -p $(CURDIR)/.venv/tea -c conda-forge tea
	TICKETD_TEST_GITEA=$(GITEA) TICKETD_TEST_TEA=$(TEA) $(BIN)/pytest -q tests/real_forge

soak: .venv/dev.stamp
	$(BIN)/python -m tests.soak

# For one part: make bench ONLY=lint
bench: .venv/dev.stamp
	$(BIN)/python -m bench $(ONLY)

# Builds the wheel, installs it outside the checkout, and tries the demo, the hooks, the page and MCP.
wheel: .venv/dev.stamp
	rm -rf dist
	$(BIN)/python -m build --quiet --wheel
	$(BIN)/python tests/installed.py dist/*.whl

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q ticketd
	@touch $@

.venv/dev.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@$(BIN)/python -m compileall -q ticketd
	@touch $@ .venv/run.stamp
