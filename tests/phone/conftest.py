import json

import pytest

from tests.ntfy import App, Ntfy
from tests.support import Clock, program
from ticketd.channel import phone_outbox
from ticketd.phone import ledger, ntfy, replies, sending
from ticketd.store import lock, phone_account


@pytest.fixture
def server(tmp_path):
    made = Ntfy(program("ntfy"), tmp_path / "ntfy")
    yield made
    made.stop()


class Rig(App):
    """A phone, and the daemon's part done in this process, one round at a time."""

    def __init__(self, server, repo):
        super().__init__(server, "notices")
        self.repo = repo
        self.clock = Clock()
        self.account = phone_account.PhoneAccount(
            server.url, "notices", "replies", "key"
        )
        phone_account.write(repo.home(), self.account)

    def round(self):
        """It is handed the server's whole cache each time, as after a reconnection."""
        home = self.repo.home(self.clock)
        cached = self.server.request("notices,replies/json?poll=1")
        with ledger.opened(home) as opened:
            reader = replies.ReplyReader(home, self.account, opened)
            reader.retry()
            for line in cached.split("\n")[:-1]:
                event = ntfy.event(json.loads(line))
                if event.kind == "message":
                    reader.read(event)
        assert sending.flush(home, self.account)

    def ask(self, questions):
        """Returns the notice of Q-1."""
        self.repo.ask(self.repo.new(), questions, self.clock)
        self.round()
        return self.find("Q-1")

    def press(self, notice, label):
        """Returns the notice that takes its place, if one does."""
        self.tap(notice, label)
        self.round()
        same = [e for e in self.tray() if e["sequence_id"] == notice["sequence_id"]]
        return same[0] if same else None

    def send(self, text):
        self.type(text)
        self.round()

    def answer(self, number=1):
        return self.repo.order().question(number).answer


@pytest.fixture
def phone(server, repo):
    with lock.acquire(phone_outbox.attended_lock(repo.home())):
        yield Rig(server, repo)
