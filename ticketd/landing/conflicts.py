"""Whether a result still merges with its base, which may move while no `work` runs."""

from collections.abc import Sequence

from ticketd.landing.base import Base
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results
from ticketd.protocol.runs.fits import Fit
from ticketd.store.git.commits import Commits


def with_base(
    commits: Commits, base: Base, order: Order, tip: str, usable: Sequence[Fit]
) -> list[str]:
    """The files in conflict, when it is merged as `land` would.

    A file that an unlanded result below it changes is not judged: that result's own
    fit may settle it.
    """
    fit = usable[-1] if usable else None
    merged = fit.commit if fit else tip
    if commits.contains(merged, base.code):
        return []
    below = [each for one in results.footings(order)[-1:] for each in one.dependencies]
    landed: list[str] = []
    unlanded: list[str] = []
    for name, commit in [*below, *(fit.to if fit else ())]:
        if commits.exists(commit):
            (landed if base.evidence(name, commit) else unlanded).append(commit)
    along = [commit for commit in landed if not base.contains(commit)]
    if fit and not unlanded:
        along.append(fit.onto)
    files = set(commits.conflicts(base.code, merged, along))
    for commit in unlanded if files else ():
        files -= commits.paths(commits.fork(base.code, commit) or base.code, commit)
    return sorted(files)
