"""Each host as installed, and what a user's first start leaves in their HOME."""

import json
import os
import subprocess
from pathlib import Path

from tests.real_hosts.model import PORT
from tests.support import program

PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
}
# Delete this folder to test against the hosts' latest versions.
INSTALLED = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    / "ticketd-test-hosts"
)
BIN = INSTALLED / "node_modules" / ".bin"

_URL = f"http://127.0.0.1:{PORT}"
_KEY = "dummy-key-for-the-scripted-model"
ENVIRONMENTS = {
    "claude": {
        "ANTHROPIC_BASE_URL": _URL,
        "ANTHROPIC_API_KEY": _KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"OPENAI_API_KEY": _KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": _URL, "GEMINI_API_KEY": _KEY},
}
# Claude Code says when a usage limit ends only to a subscriber.
SUBSCRIBER = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": _KEY}
# It names no model, so that Codex offers its default model's tools.
_CODEX_CONFIG = f"""model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{_URL}/v1"
env_key = "OPENAI_API_KEY"
"""


def install():
    """Under a lock, as tests run side by side."""
    import fcntl  # Windows, which has none, collects this folder too.

    INSTALLED.mkdir(parents=True, exist_ok=True)
    with (INSTALLED / "installing").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if missing := [
            it for host, it in PACKAGES.items() if not (BIN / host).exists()
        ]:
            command = [program("npm"), "install", "--prefix", INSTALLED, *missing]
            subprocess.run(command, check=True)


def files(host, root, settings):
    """The files of an account that trusts `root` and has these settings."""
    if host == "claude":
        account = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {root: {"hasTrustDialogAccepted": True}},
        }
        return {".claude.json": account, ".claude/settings.json": settings}
    if host == "codex":
        trust = f'\n[projects.{json.dumps(root)}]\ntrust_level = "trusted"\n'
        return {
            ".codex/config.toml": _CODEX_CONFIG + trust,
            ".codex/hooks.json": settings,
        }
    signed_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    return {
        ".gemini/settings.json": settings | signed_in,
        ".gemini/trustedFolders.json": {root: "TRUST_FOLDER"},
    }
