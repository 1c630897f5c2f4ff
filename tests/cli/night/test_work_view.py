from ticketd.cli.night import work_view
from ticketd.protocol.runs.spending import Spending
from ticketd.supervisor.progress import ProgressLine


def test_a_short_screen_shows_who_waits_and_who_runs_and_counts_the_rest():
    states = ["DONE", *["running"] * 50, *["parked"] * 9, "queued"]
    lines = [
        ProgressLine(
            f"T{number:04}", "Do", state, None, "", Spending(0.5), state != "DONE"
        )
        for number, state in enumerate(states)
    ]
    shown = work_view._most_telling(lines, 6)
    assert [line.state for line in shown] == ["parked"] * 3 + ["running"] * 3
    assert work_view._totals(lines, 6) == (
        "9 parked, 50 running, 1 queued, 1 DONE, $30.50 (55 not shown)"
    )
    assert len(work_view._most_telling(lines, 100)) == len(lines)


def test_the_log_has_one_line_each_time_that_an_order_parks(repo, capsys):
    view = work_view.NightView(repo.home(), quiet_stdout=False)

    def show(*states):
        for state in states:
            view.show([ProgressLine("T0001", "", state, None, "Q-1", Spending(), True)])

    show("parked", "parked", "running")
    view.say("T0001", "is parked on Q-2")
    show("parked")
    said = [line.split("  ")[1] for line in capsys.readouterr().out.splitlines()]
    assert said == ["T0001 is parked: Q-1", "T0001 is parked on Q-2"]
