"""What a driver is told of the place where its worker will run."""

from contextlib import suppress
from pathlib import Path

from ticketd.confinement import bounds, sandbox
from ticketd.drivers import Driver, Job
from ticketd.errors import BadInput
from ticketd.store.git import work_branches
from ticketd.store.home.home import Home
from ticketd.supervisor import sessions
from ticketd.supervisor.night import Night
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Entry


def of(
    night: Night,
    entry: Entry,
    path: Path,
    agent: Driver,
    session: str | None,
    brief: str,
) -> Job:
    home, order_id = night.home, entry.order.id
    return Job(
        *(order_id, path, sessions.folder(home, order_id), session, brief),
        bounds=night.bounds(entry, path, agent),
        environ=night.environment(entry, path, agent),
        checkout=home.main_root,
        project=_project_settings(home, night.options.base, agent),
    )


def trial(home: Home, options: Options, agent: Driver) -> Job:
    """One that is never started, for the driver to find fault with."""
    domains = home.settings.texts("allowDomain")
    found = bounds.Surroundings(workspace=Path(), caches=Path(), allow_domain=domains)
    return Job(
        *("T0001", Path(), Path()),
        bounds=bounds.describe(found) if options.confines(agent) else None,
        environ=home.environ,
        checkout=home.main_root,
        project=_project_settings(home, options.base, agent),
    )


def of_call(home: Home, base: str, agent: Driver, view: Path = Path()) -> Job:
    """For a Tower or a reviewer, which runs in `view`, a checkout of `base`."""
    return Job(
        *("", view, Path()),
        environ=home.environ,
        checkout=home.main_root,
        project=_project_settings(home, base, agent),
    )


def permissions(home: Home, options: Options, agent: Driver) -> str:
    """What a worker may do, or why none would start."""
    job = trial(home, options, agent)
    try:
        agent.worker(job)
        if job.bounds:
            sandbox.require()
    except BadInput as error:
        if error.code != "no-sandbox":
            raise
        return f"none, as no worker would start. {error}"
    return agent.permissions(job)


def _project_settings(home: Home, base: str, agent: Driver) -> dict[str, str]:
    """The base's files. One that is not committed comes from the user's checkout."""
    found = {}
    for name in agent.project_settings:
        if committed := work_branches.texts(home, [f"{base}:{name}"]):
            found[name] = committed[0]
        else:
            with suppress(OSError):
                found[name] = (home.main_root / name).read_text("utf-8", "replace")
    return found
