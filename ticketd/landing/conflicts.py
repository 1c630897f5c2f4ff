"""Whether a result still merges with its base, which may move while no `work` runs."""

from collections.abc import Iterable, Sequence

from ticketd.landing.base import Base
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results
from ticketd.protocol.runs.fits import Fit
from ticketd.store.git.commits import Commits


def with_base(
    commits: Commits,
    base: Base,
    order: Order,
    tip: str,
    usable: Sequence[Fit],
    fits_below: Iterable[str],
) -> list[str]:
    """The files in conflict, when it is merged as `land` would.

    A conflict that the unlanded results below it bring is theirs, and may have a fit.
    So it counts only if it is still there once they are merged.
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
    if files and unlanded:
        with_them = commits.united([base.code, *fits_below, *unlanded])
        files &= set(commits.conflicts(with_them, merged, along))
    return sorted(files)
