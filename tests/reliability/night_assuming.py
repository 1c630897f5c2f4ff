"""A part of the night in which nobody answers, under `--assume`, and its morning."""

import time

from tests.support import until

_SECONDS_AN_ORDER = 60
_IDLE_SECONDS = 5


def faults(night, parts):
    """`parts` are an order that asks, and its dependants. There are several such."""
    repo, before = night.repo, set(night.parts)
    groups = max(2, len(before) // 20)
    for part in parts * groups:
        night.write_order(part)
    new = [each for each in night.parts if each not in before]
    # What the night has left waiting for an answer may be assumed now, too.
    left = [each for each in before if night.parts[each].ends == "asking"]
    patience = _SECONDS_AN_ORDER * len(new)

    def states(order_ids):
        found = {each["id"]: each["result"] or {} for each in repo.json("status")}
        return {found[each].get("state") for each in order_ids}

    def wait_for(order_ids, state):
        def reached():
            time.sleep(1)
            return states(order_ids) == {state}

        until(reached, patience)

    def starts():
        return {
            each: sum(line.startswith("start ") for line in night.journal(each))
            for each in new
        }

    work = repo.spawn("work --assume")
    until(lambda: any(repo.order(each).assumptions for each in new), patience)
    work.process.kill()
    work.process.wait()
    work = repo.spawn("work")
    wait_for([*new, *left], "provisional")
    if answered := [e for e in new if any(q.answer for q in repo.order(e).questions)]:
        yield f"nobody has answered, but there are answers in {answered}"

    overruled, confirmed = new[: len(parts)], new[len(parts) :]
    by_morning = starts()
    for order_id in confirmed[:: len(parts)]:
        repo.run(f"answer {order_id} Q-1 A --by user")
    time.sleep(_IDLE_SECONDS)
    if starts() != by_morning or states(confirmed) != {"ready"}:
        yield "confirming has started an agent, or has left a result not ready"

    first = overruled[0]
    repo.run(f"answer {first} Q-1 B --by user", f"See a-{first}-1")
    wait_for(new, "ready")
    redone = [each for each, count in starts().items() if count != by_morning[each]]
    if redone != overruled:
        yield f"overruling {first} has redone {redone}, and not {overruled}"
    if f"a-{first}-1" not in repo.git("show", f"work/{overruled[-1]}:{first}.txt"):
        yield f"{overruled[-1]} is not built on the user's answer to {first}"
    work.process.terminate()
    work.process.wait(120)
    print(f"{len(new) + len(left)} results on assumptions, {len(redone)} redone")
