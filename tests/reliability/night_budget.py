"""The night's last part: workers that never finish, until the budget is spent."""

import subprocess

from tests.support import until

_SPENDERS = 3
_MORE_USD = 3
_COST_OF_A_CALL = 0.05
_KILLS = 3


def faults(night, part):
    """What is spent is counted by the workers themselves, and not by ticketd."""
    repo, before = night.repo, set(night.parts)
    for _ in range(_SPENDERS):
        night.write_order(part)
    spenders = night.parts.keys() - before

    def spent():
        calls = sum(night.journal(each).count("spent") for each in spenders)
        return round(calls * _COST_OF_A_CALL, 2)

    budget = repo.json("digest")["cost_usd"] + _MORE_USD
    work = repo.spawn(f"work --budget {budget:.4f}")
    for kill in range(1, _KILLS + 1):
        until(lambda kill=kill: spent() >= _MORE_USD * kill / (_KILLS + 2), 120)
        work.process.kill()
        work.process.wait()
        work = repo.spawn("work")
    try:
        work.process.wait(120)
    except subprocess.TimeoutExpired:
        yield "the budget has not ended the night"
    if abs(spent() - _MORE_USD) > _SPENDERS * _COST_OF_A_CALL + 0.001:
        yield f"${spent()} was spent where ${_MORE_USD} was left"
    if "For a new night, run:" not in work.printed(1):
        yield "the spent night has not printed the command for a new one"
    if blocked := [each for each in spenders if repo.order(each).status == "BLOCKED"]:
        yield f"the budget has made orders BLOCKED: {blocked}"
    print(f"${spent():.2f} spent of the last ${_MORE_USD}, over {_KILLS} kills")
