from datetime import timedelta

from tests.results import done
from ticketd.overview.digest import digest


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
