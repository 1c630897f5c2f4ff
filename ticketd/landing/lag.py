"""Whether a base lacks code that others have pushed, and the command that cures it."""

import shlex

from ticketd.store.git import work_branches
from ticketd.store.git.branches import Branches
from ticketd.store.home.home import Home


def warning(home: Home, base: str, effect: str) -> str:
    """Empty if it lacks none. Shared code knows better than the user's last fetch."""
    branches, remote = Branches(home), home.settings.remote
    ahead, name, pull = f"{base}@{{upstream}}", "its upstream", "git pull"
    shared = branches.of_remote(base) if home.settings.shares_code else None
    if remote and shared:
        ahead, name = shared, f"{remote.name}/{base}"
        pull = shlex.join(["git", "pull", remote.name, base])
    count = work_branches.behind(home, base, ahead, home.main.folder)
    if not count:
        return ""
    if branches.users_own != base:
        pull = f"git switch {shlex.quote(base)}; {pull}"
    return f"{base} is {count} behind {name}, {effect}. To catch up: {pull}"
