"""The digest, of a scripted night and of orders that are run by other means."""

import re
import sys
from datetime import timedelta

import click
import pytest
from rich.cells import cell_len

from tests.night import Agent, retries, until_parked
from tests.spec.pages import valid
from tests.support import QUESTION, Clock, posix_only, until
from ticketd.channel import apprise_sender
from ticketd.cli.orders import digest as digest_command
from ticketd.cli.orders import digest_view
from ticketd.ops import orders
from ticketd.overview import digest as digests
from ticketd.protocol.model import Status
from ticketd.protocol.printed import Printed
from ticketd.protocol.runs import supervision, supervision_moves
from ticketd.protocol.runs.supervision import Ending
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.store import nights, outputs, state, supervisors
from ticketd.store.orders import locate, write
from ticketd.supervisor import options as work_options

NIGHT = """
case $id in
T0002) ask;;
T0004) echo "no such module" >&2; exit 1;;
T0005) seq 3 > more.txt; save; finish;;
*) save; finish;;
esac
"""


@posix_only("The workers are shell scripts")
@pytest.mark.slow
def test_work_ends_with_the_digest(repo):
    repo.config(web="false")
    for after in ((), (), ["T0002"], (), ["T0001"]):
        orders.new(repo.home(), "Some work", after=after)
    retries(repo, 1)

    work = Agent(repo, NIGHT).spawn("--json --check true")
    until_parked(repo, "T0002")
    until(lambda: repo.order("T0004").status == Status.BLOCKED, 60)
    until(lambda: supervision.latest(repo.order("T0005"), "check"), 60)
    work.process.terminate()
    found = valid("digest", work.result(4).json)
    done = {each["id"]: each for each in found["orders"]}
    assert list(done) == ["T0001", "T0002", "T0004", "T0005"]
    first = [done["T0001"][name] for name in ("branch", "runs", "check", "report")]
    assert first == ["work/T0001", 1, "passed", "Did T0001"]
    assert done["T0001"]["size"] == {"files": 1, "added": 1, "removed": 0}
    assert done["T0005"]["size"] == {"files": 2, "added": 4, "removed": 0}
    assert done["T0002"]["worker"]["state"] == "parked"
    [waiting], [stalled] = found["waiting"], found["stalled"]
    assert (waiting["waits_for"], waiting["behind"]) == ("user", ["T0003"])
    assert "no such module" in stalled["output"]

    printed = repo.run("digest").out
    marks = ["Waiting for you", "holds up T0003", stalled["command"], "Did T0001"]
    assert sorted(marks, key=printed.index) == marks
    repo.run(stalled["command"].removeprefix("ticketd "))
    assert repo.json("digest")["stalled"] == []


def test_the_period_holds_for_all_but_what_still_waits(repo):
    clock = Clock()
    repo.ask(repo.new("Old and open"), clock=clock)
    repo.ask(repo.new("Old and decided"), clock=clock)
    repo.answer("T0002", by="tower", clock=clock)
    began = clock()
    clock.advance(hours=13)
    repo.ask(repo.new("Archived"), clock=clock)
    repo.answer("T0003", by="tower", clock=clock)
    orders.finish(repo.home(clock), "T0003", report="Shipped")
    name = repo.path("T0003").name
    (repo.root / "workorders/_archive/workorders").mkdir(parents=True)
    repo.git("mv", f"workorders/{name}", f"workorders/_archive/workorders/{name}")
    repo.commit()

    found = valid("digest", digests.digest(repo.home(clock)).to_json())
    [order] = found["orders"]
    assert (order["id"], order["archived"], order["runs"]) == ("T0003", True, None)
    assert [each["order"] for each in found["waiting"]] == ["T0001"]
    assert [each["order"] for each in found["decided"]] == ["T0003"]
    whole = digests.digest(repo.home(clock), began - timedelta(seconds=1))
    assert (len(whole.orders), len(whole.decided)) == (3, 2)


def test_a_work_that_follows_a_killed_or_stopped_one_shares_its_night(repo):
    clock = Clock()

    def start_work(hours_later):
        clock.advance(hours=hours_later)
        options = work_options.read(repo.home(clock), [], [sys.executable], {})
        nights.save(repo.home(), options.record)
        return digests.digest(repo.home(clock)).since

    evening = start_work(0)
    assert start_work(7) == evening
    assert digests.close(repo.home(clock)).since == evening
    assert start_work(1) == clock()
    assert start_work(25) == clock()

    evening = clock()
    digests.close(repo.home(clock), work_left=True)
    assert start_work(0.5) == evening
    digests.close(repo.home(clock), work_left=True)
    assert start_work(2) == clock()


@posix_only("The worker is a shell script")
def test_going_on_with_one_order_does_not_drop_the_rest_of_the_queue(repo):
    repo.config(web="false")
    repo.new()
    orders.new(repo.home(), "Second", after=["T0001"])
    home, agent = repo.home(), Agent(repo)
    machine = supervisors.name_machine(home)
    write(
        home,
        locate(home, "T0001"),
        "take",
        "supervisor",
        lambda order, at: supervision_moves.take(order, machine, at),
    )
    nights.save(home, nights.SavedNight(home.now(), ("agent",)))

    printed = agent.work("T0001").out
    assert printed.endswith("To go on: ticketd work\n")


def test_revising_a_finished_order_offers_to_reopen_it(repo):
    repo.ask(repo.new())
    repo.answer(by="tower")
    orders.finish(repo.home(), "T0001", report="Rounded")
    head = repo.head()
    refusal = repo.run("revise T0001 Q-1 B --by user", code=3).err
    command = refusal.partition("run: ticketd ")[2].strip()
    assert command == "revise T0001 Q-1 B --by user --reopen"
    repo.run(command.replace(" B ", " Z "), code=2)
    assert repo.head() == head

    assert "ticketd run T0001 -- AGENT" in repo.run(command).out
    repo.run(command)  # A repeat changes nothing.
    order = repo.order()
    assert (order.status, order.renew_count) == (Status.PENDING, 1)
    assert order.question(1).answer.choices == ("B",)
    assert repo.git("rev-list", "--count", f"{head}..").strip() == "1"
    brief = repo.run("brief T0001").out
    assert "The answer to Q-1 has been revised" in brief
    repo.run("audit")


def test_refused_permissions_are_listed(repo):
    home = repo.home()
    refused = ["Bash: rm -r build", "WebFetch"]
    over = Exit(Ending.CRASHED, refused=list(map(Printed, refused)))

    def end(order, at):
        outputs.save(home, order, over.output, over.refused)
        return supervision_moves.end_run(order, over, at)

    moves = (
        lambda order, at: supervision_moves.take(order, "here", at),
        end,
    )
    write(home, locate(home, repo.new()), "run", "supervisor", *moves)
    found = digests.digest(home)
    assert found.to_json()["orders"][0]["refused"] == refused
    printed = click.unstyle("\n".join(digest_view.lines(found, 80, str)))
    assert re.search(r"Refused.*\n  T0001  Bash: rm -r build +and 1 more", printed)
    state.path(home.common_dir).unlink()
    (elsewhere,) = digests.digest(home).orders[0].refused
    assert elsewhere == "2 that only the worker's machine can name"


def test_twenty_orders_fit_a_screen_and_their_text_stays_text(repo):
    home, long = repo.home(), "發票與報表 and other words " * 7
    for number in range(1, 21):
        order_id = repo.new(long[:100])
        if number <= 6:
            repo.ask(order_id, QUESTION | {"question": long})
        if 3 < number <= 6:
            repo.answer(order_id, by="tower")
        if number > 3:
            status = Status.FAILED if number > 17 else Status.DONE
            orders.finish(home, order_id, status, f"\u202e{long}")

    lines = digest_view.lines(digests.digest(home), 80, str)
    plain = [click.unstyle(line) for line in lines]
    assert len(plain) <= digest_view.SCREEN_ROWS
    assert max(map(cell_len, plain)) <= 80
    assert all(f"T{number:04}" in "".join(plain) for number in range(1, 21))
    assert "\u202e" not in "".join(plain)


def test_on_a_terminal_that_is_too_short_the_most_urgent_comes_last(
    repo, monkeypatch, capsys
):
    repo.ask(repo.new(), QUESTION | {"kind": "scope"})
    orders.finish(repo.home(), repo.new("Second"), report="Shipped")
    found = digests.digest(repo.home())
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)

    def sections(rows):
        monkeypatch.setenv("LINES", str(rows))
        digest_command.show(found, as_json=False)
        return re.findall("Since|Waiting for you|Finished", capsys.readouterr().out)

    assert sections(24) == ["Since", "Waiting for you", "Finished"]
    assert sections(6) == ["Finished", "Waiting for you", "Since"]


def test_the_notice_quotes_an_order_only_if_allowed(repo, monkeypatch):
    repo.ask(repo.new())
    sent = []
    monkeypatch.setattr(
        apprise_sender, "dispatch", lambda *given: sent.append(given[3])
    )
    repo.config(notifyUrl="json://127.0.0.1:1")
    for allowed in ("false", "true"):
        repo.config(notifyText=allowed)
        digests.send_notice(repo.home(), digests.digest(repo.home()), None)
    short = (
        "ticketd work has ended: 0 finished, 1 waiting for an answer (T0001)."
        " Run: ticketd digest"
    )
    assert sent == [short, f"{short}\nT0001 Q-1: Round half up, or truncate?"]


def test_all_repositories_and_bad_times(repo):
    orders.finish(repo.home(), repo.new(), Status.FAILED, "No key")
    found = valid("digest", repo.json("digest --all --since 1h"))
    [stall] = [
        each for each in found["stalled"] if each["repository"] == str(repo.root)
    ]
    assert stall["command"].startswith("ticketd -C ")
    assert "is not a time" in repo.run("digest --since dawn", code=2).err
