from tests.support import until
from ticketd.store.orders import Listing


def test_the_listings_of_a_process_share_their_rows_and_both_see_a_change(repo):
    repo.new()
    first, second = Listing(repo.home()), Listing(repo.home())
    until(lambda: first.rows()[0].signature)
    assert second.rows()[0].heading is first.rows()[0].heading
    repo.run("start T0001")
    assert second.rows()[0].heading["status"] == "IN_PROGRESS"
    assert first.rows()[0].heading["status"] == "IN_PROGRESS"
