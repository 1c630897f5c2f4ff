"""Each real host, headless, as the worker of `ticketd work`."""

import re
import time

import pytest

from tests.night import endings
from tests.real_hosts import accounts, turns
from tests.real_hosts.test_waking import QUESTION
from tests.support import TICKETD
from ticketd.install.hosts import catalog
from ticketd.protocol.runs import spending, supervision
from ticketd.store import outputs
from ticketd.workspace import places

pytestmark = pytest.mark.timeout(900)

REASON = "The old export cuts the cents off"


def work(stage, *options, confined=True, flags=(), **environ):
    if stage.host == "gemini" or not confined:
        options += ("--unconfined",)
    command = [TICKETD, "work", "--jobs", "1", *options, "--", stage.host, *flags]
    stage.open_for_code(command, **environ)


def ends_with(stage, code):
    stage.expect(lambda: stage.ended)
    assert stage.exit_code == code, stage.screen


def cost(order):
    return spending.of(spending.runs(order)).usd


def worker_state(repo):
    (order,) = repo.json("status")
    return order["worker"]["state"]


def tool(stage, name, **arguments):
    return turns.tool(stage.host, name, **arguments)


def finishing(stage, order_id="T0001"):
    host, worktree = stage.host, places.root(stage.repo.home()) / order_id
    script = [turns.write(host, worktree / "export.py", "pass")]
    script.append(turns.shell(host, "git add export.py && git commit -m Export"))
    report = tool(stage, "report", text="Wrote the export")
    return [*script, report, tool(stage, "finish"), turns.DONE]


def test_a_worker_is_parked_resumed_in_its_session_and_checked(stage, repo):
    repo.new()
    forbidden = turns.shell(stage.host, "touch ~/forbidden ~/../forbidden")
    ask = tool(stage, "ask", questions=[QUESTION])
    stage.play(tool(stage, "brief"), forbidden, ask, {"text": "I wait for Q-1."})
    work(stage, "--check", "test -f export.py")
    stage.expect(lambda: endings(repo))
    assert (endings(repo), worker_state(repo)) == (["parked"], "parked")
    assert "Export invoices" in stage.sent(1)
    assert "end your turn" in stage.sent(3).lower()
    assert len(stage.requests) == 4

    stage.play(tool(stage, "brief"), *finishing(stage))
    repo.answer(letters="B", text=REASON)
    assert "Go on with ticketd order T0001" in stage.sent(4)
    assert "I wait for Q-1." in stage.sent(4)
    assert REASON in stage.sent(5)
    ends_with(stage, 0)
    order = repo.order()
    assert (order.status, endings(repo)) == ("DONE", ["parked", "finished"])
    assert order.question(1).delivered
    check = supervision.latest(order, "check")
    assert check.value == "passed"
    assert check.fact("commit") == repo.git("rev-parse", "work/T0001")
    assert repo.git("show", "work/T0001:export.py") == "pass"
    subject = repo.git("log", "-1", "--format=%s", "work/T0001")
    assert subject == "Export"
    if stage.host != "gemini":
        (refused,) = outputs.refusals(repo.home(), order)
        assert re.fullmatch(r"needs ticketd.allowWrite: .*touch ~/forbidden.*", refused)
        assert not (stage.home / "forbidden").exists()
    assert (cost(order) is not None) == (stage.host == "claude")
    repo.run("audit")


def test_an_identity_that_is_only_in_the_environment_is_enough(stage, repo):
    repo.new()
    stage.write(".gitconfig", "[user]\nuseConfigOnly = true\n")
    stage.play(*finishing(stage))
    work(stage, **dict.fromkeys(catalog.GIT_IDENTITY, "night@example.invalid"))
    ends_with(stage, 0)
    assert (repo.order().status, endings(repo)) == ("DONE", ["finished"])


def test_a_usage_limit_pauses_the_queue_and_costs_no_try(stage, repo):
    repo.new()
    resets_at = int(time.time()) + 3 * 3600
    stage.play(turns.usage_limit(stage.host, resets_at))
    work(stage, **accounts.SUBSCRIBER)
    stage.expect(lambda: endings(repo))
    assert endings(repo) == ["limit"]
    stage.expect(lambda: worker_state(repo) == "paused")
    reset = supervision.limit_reset(repo.order())
    if stage.host == "gemini":  # It names no time, so there is none to move.
        assert reset is None and not supervision.faults(repo.order())
        return
    assert 0 <= reset.timestamp() - resets_at <= 60

    # The limit is lifted, and the recorded reset is moved into the past.
    stage.turns.clear()
    stage.play(tool(stage, "brief"), *finishing(stage))
    repo.edit(re.search(r"until=\d{4}", repo.text())[0], "until=2000")
    repo.commit()
    ends_with(stage, 0)
    assert endings(repo) == ["limit", "finished"]
    assert not supervision.faults(repo.order())


def test_a_failed_sign_in_stops_the_night_and_spoils_no_order(stage, repo):
    repo.new()
    repo.new("Another")
    work(stage, **{name: "" for name in stage.environ if name.endswith("_API_KEY")})
    ends_with(stage, 4)
    assert f"{stage.host} cannot sign in" in stage.screen
    assert endings(repo) + endings(repo, "T0002") == ["sign-in"] * 2
    assert not any(supervision.faults(repo.order(it)) for it in ("T0001", "T0002"))


@pytest.mark.parametrize("stage", ["claude"], indirect=True)
def test_a_spent_budget_starts_no_more_work(stage, repo):
    repo.new()
    repo.new("Another")
    stage.play(*finishing(stage))
    work(stage, "--budget", "0.00005")
    ends_with(stage, 4)
    assert "is spent" in stage.screen
    assert cost(repo.order()) > 0
    assert endings(repo) == ["budget"]
    assert repo.order("T0002").status == "PENDING"
