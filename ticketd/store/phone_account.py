"""The user's ntfy server, topics and secrets. They live in git's local config alone."""

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.store.home.home import Home

_SETTINGS = {
    "server": "phoneServer",
    "topic": "phoneTopic",
    "reply_topic": "phoneReplyTopic",
    "key": "phoneKey",
    "token": "phoneToken",
}


class PhoneAccount(Struct, frozen=True):
    server: str
    topic: str  # The phone subscribes to it, and types in it.
    reply_topic: str  # Buttons post to it.
    key: str  # Signs the buttons. It never leaves this machine.
    token: str = ""

    def __repr__(self) -> str:
        return f"Account({self.server!r})"  # The rest is secret.


def read(home: Home) -> PhoneAccount | None:
    values = {name: home.settings.text(key) or "" for name, key in _SETTINGS.items()}
    account = PhoneAccount(**values)
    if account.server and account.topic and account.reply_topic and account.key:
        return account
    return None


def write(home: Home, account: PhoneAccount | None) -> None:
    """Not through `git config`, whose arguments every user of the machine can see."""
    import pygit2  # It is slow to load, and every notice imports this module.

    try:
        config = pygit2.Config(str(home.common_dir / "config"))
        for name, key in _SETTINGS.items():
            setting = f"ticketd.{key}"
            if account and getattr(account, name):
                config[setting] = getattr(account, name)
            elif setting in config:
                del config[setting]
    except (pygit2.GitError, OSError) as error:
        message = f"Git's config cannot be written: {error}"
        raise GitFailure("git-failed", message, "Try again.") from None
