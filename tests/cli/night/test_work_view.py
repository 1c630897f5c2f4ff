from ticketd.cli.night import work_view
from ticketd.protocol.runs.spending import Spending
from ticketd.supervisor.progress import Line


def test_a_short_screen_shows_who_waits_and_who_runs_and_counts_the_rest():
    states = ["DONE", *["running"] * 50, *["parked"] * 9, "queued"]
    lines = [
        Line(f"T{number:04}", "Do", state, None, "", Spending(0.5), state != "DONE")
        for number, state in enumerate(states)
    ]
    shown = work_view._most_telling(lines, 6)
    assert [line.state for line in shown] == ["parked"] * 3 + ["running"] * 3
    assert work_view._totals(lines, 6) == (
        "9 parked, 50 running, 1 queued, 1 DONE, $30.50 (55 not shown)"
    )
    assert len(work_view._most_telling(lines, 100)) == len(lines)
