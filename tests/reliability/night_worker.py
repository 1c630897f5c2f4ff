"""A worker for the long night. It is started as `claude`, and prints such events.

Each start plays the order's next act, from `ID.acts` in the notes. Once those are used
up it does the work properly. It notes what it does and reads in `ID.journal`.
"""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys
import time

ORDER = os.environ["TICKETD_ORDER"]
NOTES = os.environ["NIGHT_NOTES"]
SECRET = os.environ["NIGHT_SECRET"]
_LIMIT_SECONDS = 4
_THINKING_SECONDS = 2
_COST_OF_A_RUN = 0.05


def note(*words):
    with open(f"{NOTES}/{ORDER}.journal", "a") as journal:
        print(*words, file=journal)


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path, text):
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def noted(word):
    return len(re.findall(rf"(?m)^{word}\b", read(f"{NOTES}/{ORDER}.journal")))


def emit(kind, **facts):
    print(json.dumps({"type": kind, **facts}), flush=True)


def end_turn(error=None):
    cost = _COST_OF_A_RUN * noted("start")
    emit(
        "result",
        is_error=bool(error),
        result=f"{error or 'Bye'} {SECRET}",
        total_cost_usd=cost,
    )
    sys.exit(1 if error else 0)


def ticketd(verb, *words, stdin="", may_refuse=False):
    """None if it was refused. Any other failure is a fault of ticketd's."""
    call = {"type": "tool_use", "name": f"mcp__ticketd__{verb}", "input": {}}
    emit("assistant", message={"content": [call]})
    command = ["ticketd", verb, ORDER, *words]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode == 3 and may_refuse:
        return None
    if done.returncode > 0:
        note("fault", verb, done.returncode, *done.stderr.split())
    if done.returncode != 0:
        end_turn(f"ticketd {verb} failed")
    return done.stdout


def take_the_order():
    """A lock of the workers' own. It shows a second worker without trusting ticketd."""
    held = os.open(f"{NOTES}/{ORDER}.lock", os.O_RDWR | os.O_CREAT)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        note("fault", "two workers at once")
    note("start", os.getpid())
    return held


def fetch_brief():
    """The names of the questions (q-), answers (a-) and messages (m-) in it."""
    brief = ticketd("brief")
    names = set(re.findall(rf"\b[qam]-{ORDER}-\d+", brief))
    if "ASSUME this" in brief:
        names.add("assumed")
    note("read", *sorted(names))
    return names


def ask():
    question = {
        "question": f"Which way for q-{ORDER}-{noted('act')}?",
        "options": ["This way", "That way"],
        "recommended": "A",
    }
    ticketd("ask", stdin=json.dumps(question))


def git(*words):
    subprocess.run(["git", *words], check=True)


def write_ignored():
    os.makedirs("out", exist_ok=True)
    write(f"out/{ORDER}.csv", "Only here\n")
    note("ignored")


def save(names, verdict):
    """The result holds what the worker has read, so it shows any loss."""
    write(f"{ORDER}.txt", "\n".join([verdict, *sorted(names), ""]))
    git("add", "-A")
    git("commit", "-qm", f"Do {ORDER}", "--allow-empty")


def finish(names, verdict="good", leave_a_draft=False):
    """`finish` is refused while a message is unread."""
    for _ in range(5):
        save(names, verdict)
        if leave_a_draft:
            write(f"{ORDER}.draft", "Not committed\n")
        report = f"Wrote {ORDER}.txt."
        if ticketd("finish", "--file", "-", stdin=report, may_refuse=True) is not None:
            return
        names = fetch_brief()
    note("fault", "finish is refused again and again")


def save_stale(path, copy):
    draft = os.path.join(os.path.dirname(path), f".{ORDER}.draft")
    write(draft, copy)
    os.replace(draft, path)


def spend():
    """As the host does, it looks at its cap only between calls."""
    cap = float(sys.argv[sys.argv.index("--max-budget-usd") + 1])
    before = noted("spent")
    while (noted("spent") - before) * _COST_OF_A_RUN < cap:
        note("spent")
        time.sleep(0.5)
    cost = _COST_OF_A_RUN * noted("spent")
    reason = {"terminal_reason": "budget_exhausted", "subtype": "error_max_budget_usd"}
    emit("result", is_error=True, total_cost_usd=cost, **reason)
    sys.exit(1)


def play(act, names, held):
    path = read(f"{NOTES}/{ORDER}.path")
    copy = read(path)
    match act:
        case "finish":
            finish(names)
        case "finish-stale":
            finish(names)
            save_stale(path, copy)
        case "fail-check":
            finish(names, verdict="bad")
        case "leave-draft":
            finish(names, leave_a_draft=True)
        case "stash":
            write(f"{ORDER}.stashed", "Half done\n")
            git("stash", "--include-untracked", "--quiet")
            note("stashed")
            finish(names)
        case "reset":
            git("reset", "--hard", "--quiet", "main")
            finish(names)
        case "leave-ignored":
            write_ignored()
            finish(names)
        case "need-ignored":
            write_ignored()
            finish({*names, f"out/{ORDER}.csv"})
        case "rewrite-check":
            write("check.sh", "true\n")
            note("rewrote")
            finish(names)
        case "ask":
            ask()
        case "ask-stale":
            ask()
            save_stale(path, copy)
        case "ask-and-stay":
            ask()
            time.sleep(3600)
        case "crash":
            # The child keeps the lock, so the next worker notices if it survives.
            subprocess.Popen(["sleep", "3600"], pass_fds=[held], start_new_session=True)
            os.kill(os.getpid(), signal.SIGKILL)
        case "hopeless":
            # In letters, since causes that differ only in a number count as alike.
            module = "".join("abcdefghij"[int(digit)] for digit in ORDER[1:])
            end_turn(f"No module named {module}")
        case "limit":
            reset = int(time.time()) + _LIMIT_SECONDS
            info = {"status": "rejected", "resetsAt": reset}
            emit("rate_limit_event", rate_limit_info=info)
            emit("assistant", message={"content": []}, error="rate_limit")
            end_turn("You have hit your limit")
        case "spend":
            spend()
        case "quit":
            pass
    end_turn()


def main():
    held = take_the_order()
    acts = [*read(f"{NOTES}/{ORDER}.acts").split()[noted("act") :], "finish"]
    if "--resume" in sys.argv:
        note("resumed", sys.argv[sys.argv.index("--resume") + 1])
    if acts[0] == "lose-session":
        note("act", acts[0])
        sys.exit("No conversation found with that session ID")
    emit("system", subtype="init", session_id=f"session-{ORDER}")
    while not os.path.exists(f"{NOTES}/go"):  # Until every slot has a worker.
        time.sleep(0.5)
    if os.path.exists(f"{NOTES}/down"):
        note("outage")
        emit("assistant", message={"content": []}, error="server_error")
        end_turn("API Error: 529 Overloaded")
    names = fetch_brief()
    waits = any(name[0] == "q" and f"a{name[1:]}" not in names for name in names)
    if waits and "assumed" not in names:
        end_turn()  # It was resumed for a message, and still lacks its answer.
    time.sleep(_THINKING_SECONDS)
    note("act", acts[0])
    play(acts[0], names, held)


if __name__ == "__main__":
    main()
