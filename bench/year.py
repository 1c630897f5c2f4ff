"""A year of history, an order with many questions, and a full decision log.

`python -m bench.year 1000` measures a year of only that many orders.
"""

import json
import shutil
import sys
from contextlib import contextmanager
from datetime import timedelta

from bench import _histories
from bench._costs import compare, cost, in_turns, show
from bench.common import TICKETD, clone, repository, run

RUNS = 5
_EVENING = (_histories.END - timedelta(hours=8)).isoformat()
_PUSHED_COMMITS = 20
_ENTRY = (
    "### D{0:03} 2026-01-01 — Choice {0}\n\n"
    + "- **Context**: the ledger and the invoice export disagree\n" * 7
)


def _ticketd(root, *arguments, shows=""):
    def action(_):
        spent = cost(root, TICKETD, *arguments)
        assert shows in spent.output, spent.output[-2000:]
        return spent

    return action


def _without_cache(root, *arguments, shows=""):
    def action(turn):
        shutil.rmtree(root / ".git" / "ticketd", ignore_errors=True)
        return _ticketd(root, *arguments, shows=shows)(turn)

    return action


def _commit_hook(root, order_id, first_number):
    """The hook alone, for a new question that is written by hand."""
    run(root, TICKETD, "hooks", "install")
    path = root / "workorders" / f"{order_id}-order.md"

    def action(turn):
        at = _histories.END.isoformat()
        question = _histories.QUESTION.format(number=first_number + turn, at=at)
        above, log, below = path.read_text("utf-8").partition("\n### Interaction log")
        if "tower_question" not in above:
            above = above.replace("\n---\n", "\ntower_question: open\n---\n", 1)
        path.write_text(above + question + log + below, "utf-8")
        run(root, "git", "add", str(path))
        spent = cost(root, "sh", ".git/hooks/pre-commit")
        run(root, "git", "-c", "core.hooksPath=none", "commit", "-qm", "Ask")
        return spent

    return action


def _push_hook(root):
    new, old = run(root, "git", "rev-parse", "@", f"@~{_PUSHED_COMMITS}").split()
    run(root, "git", "update-ref", "refs/remotes/origin/main", old)
    update = f"refs/heads/main {new} refs/heads/main {old}\n"
    return lambda _: cost(root, "sh", ".git/hooks/pre-push", "origin", stdin=update)


def _first_list(root, orders):
    """Also for orders that were committed all at once, and so have no history."""
    last = f"T{orders:04}"
    with repository(orders) as flat:
        spent = _without_cache(flat, "list", shows=last)(0)
    show("first list, of orders with one version each", spent)
    spent = _without_cache(root, "list", shows=last)(0)
    show("first list, of the year", spent)
    return spent


def a_year(orders):
    """Returns what the push hook costs."""
    print(f"-- A year of {orders:,} orders, with ten commits each")
    with clone(_histories.year(orders)) as root, clone(_histories.year(1)) as new:
        first = _first_list(root, orders)
        last = f"T{orders:04}"
        actions = {
            "list": _ticketd(root, "list", shows=last),
            "log --since 8h": _ticketd(root, "log", "--since", _EVENING, shows=last),
            "digest": _ticketd(root, "digest", "--since", _EVENING, shows=last),
        }
        listing, log, digest = in_turns(actions, RUNS)
        compare("the first list against a warm one", first, listing, "15")
        compare("log --since 8h against list", log, listing, "3")
        compare("digest against list", digest, listing, "3")
        actions = {
            "commit hook, a new question": _commit_hook(root, last, 2),
            "the same in a new repository": _commit_hook(new, "T0001", 2),
        }
        compare("the first against the second", *in_turns(actions, RUNS), "2")
        what = f"push hook, {_PUSHED_COMMITS} commits"
        return in_turns({what: _push_hook(root)}, RUNS)[0]


def _reading_the_history(questions, runs):
    print(f"-- An order with {questions} questions, and three commits for each")
    with clone(_histories.long_order(questions)) as root:

        def warm_show(_):
            run(root, TICKETD, "show", "T0001")
            return cost(root, TICKETD, "show", "T0001")

        last = f"Q-{questions}"
        actions = {
            "log, no cache": _without_cache(root, "log", "T0001", shows=last),
            "audit, no cache": _without_cache(root, "audit", shows="no findings"),
            "git log -p": lambda _: cost(root, "git", "log", "-p"),
            "show": warm_show,
        }
        return in_turns(actions, runs)


def history_of_an_order():
    log, audit, git_log, shown = _reading_the_history(60, RUNS)
    compare("log against show", log, shown, "10")
    compare("audit against show", audit, shown, "10")
    long_log, long_audit, long_git_log, _ = _reading_the_history(600, 1)
    compare("git log -p grows", long_git_log, git_log)
    compare("log grows", long_log, log, "no more than git")
    compare("audit grows", long_audit, audit, "no more than git")


def writes_to_a_long_order(questions=1000):
    print(f"-- An order with {questions:,} questions")
    with clone(_histories.long_order(questions)) as root:

        def ask(turn):
            question = json.dumps({"question": f"Is {turn} right?"})
            return cost(root, TICKETD, "ask", "T0001", stdin=question)

        shown = _ticketd(root, "show", "T0001", shows=f"Q-{questions}")
        show("first show, which adds up the history", shown(0))
        hook = _commit_hook(root, "T0001", questions + 1)
        target = "target 2000 ms, 200 MB"
        show("commit hook, the first new question in a fresh clone", hook(0), target)
        show("commit hook, a new question", hook(1), target)
        asking, showing = in_turns({"ask": ask, "show": shown}, 3)
        compare("ask against show", asking, showing, "3")


def _decision_log(entries):
    numbers = range(entries, 0, -1)
    rows = "".join(f"| D{n:03} | 2026-01-01 | Choice {n} | T0001 |\n" for n in numbers)
    return (
        "# Decision Log\n\n## Index\n\n| ID | Date | Decision | Order |\n"
        f"|--|--|--|--|\n{rows}\n## Entries\n\n"
    ) + "\n".join(map(_ENTRY.format, numbers))


@contextmanager
def _answering(entries):
    with repository(1) as root:
        log = root / "workorders" / "_decision-log.md"
        log.write_text(_decision_log(entries), "utf-8")
        run(root, "git", "add", "-A")
        run(root, "git", "commit", "-qm", "Decisions")
        questions = [{"question": f"Number {n}?"} for n in range(RUNS + 1)]
        run(root, TICKETD, "ask", "T0001", stdin=json.dumps(questions))

        def answer(turn):
            command = "answer", "T0001", f"Q-{turn + 1}", "--by", "user"
            return cost(root, TICKETD, *command, stdin="Yes")

        yield answer
        assert f"### D{entries + RUNS:03} " in log.read_text("utf-8")


def decision_log():
    print("-- The decision log")
    with _answering(1) as new, _answering(500) as full, _answering(8300) as rolled:
        show("the answer that rolls 8,300 entries over", rolled(RUNS))
        actions = {
            "answer, with a new log": new,
            "answer, with 500 entries, soon to roll over": full,
            "answer, after 8,300 entries": rolled,
        }
        first, fullest, last = in_turns(actions, RUNS)
    compare("the fullest log against a new one", fullest, first)
    compare("8,300 entries against a new log", last, first, "1")


def main():
    tenth, whole = a_year(1_000), a_year(10_000)
    compare("push hook, the year against its tenth", whole, tenth, "1")
    history_of_an_order()
    writes_to_a_long_order()
    decision_log()


if __name__ == "__main__":
    a_year(int(sys.argv[1]))
