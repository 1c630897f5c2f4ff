from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import Refused


def test_a_try_that_is_refused_is_made_again_later(repo):
    def refused(home, failures):
        raise Refused("no-home", "The orders' checkout is on another branch.")

    home, queue = repo.home(), RetryQueue(spawn=lambda work: work())
    assert queue.submit(home, ["key"], refused)
    assert len(queue.retry(home, {"key"})) == 1
