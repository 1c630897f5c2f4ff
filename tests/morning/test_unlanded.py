from datetime import timedelta

from tests.results import done, finish, tip
from ticketd.overview.digest import digest
from ticketd.store import orders


def test_a_result_stays_in_the_digest_with_its_decisions_until_it_lands(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"})
    done(repo, {})
    repo.run("start T0001")
    repo.ask()
    repo.answer(by="tower")
    repo.run("wait T0001")
    repo.run("finish T0001")

    def next_week():
        found = digest(repo.home(), repo.home().now() + timedelta(days=7))
        return [each.order.id for each in found.orders], len(found.decided)

    assert next_week() == (["T0001", "T0002", "T0003"], 1)
    assert "1 result is ready. To land it: ticketd land" in repo.run("digest").out
    assert "run: ticketd land" in repo.run("status").out
    repo.run("land")
    assert next_week() == (["T0001"], 1)
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    assert next_week() == ([], 0)


def test_the_digest_holds_back_what_land_does_however_a_dependency_is_spelled(repo):
    front = "---\nid: {}\ntitle: Work\nstatus: PENDING\n---\n"
    repo.write("workorders/CP-T0001-work.md", front.format("CP-T0001"))
    repo.write("workorders/T0002-work.md", front.format("T0002\ndepends_on: [T0001]"))
    repo.git("add", "workorders")
    repo.git("commit", "-qm", "Two orders")
    finish(repo, "CP-T0001", {"a": "1\n"})
    repo.git("branch", "work/T0001", "work/CP-T0001")  # Where `finish` looks for it.
    finish(repo, "T0002", {"b": "2\n"})
    repo.git("branch", "-D", "work/T0001")
    assert len(digest(repo.home()).ready) == 2

    def unreviewed(order, at):
        commit = tip(repo, order.id)
        return [order.new_event("reviewed", "failed", at.now, "Lost.", commit=commit)]

    file = orders.locate(repo.home(), "CP-T0001")
    orders.write(repo.home(), file, "review", "supervisor", unreviewed)
    assert [each.row.id for each in digest(repo.home()).ready] == []
    assert repo.json("land --dry-run")["landed"] == []
