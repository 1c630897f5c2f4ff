"""`phone`."""

import click
import segno

from ticketd.cli import output
from ticketd.cli.arguments import (
    amount,
    current_home,
    json_option,
    on_terminal,
    read_text,
)
from ticketd.phone import sending
from ticketd.phone import setup as phone_setup

_TAP_SECONDS = 120
_LEAVES = (
    "This text will leave the machine,"
    " and the server can read it: the repository's folder name, orders' IDs and titles,"
    " each question for you in full, its answer, and ticketd's notices and digest."
    " Whoever can read the topic can answer as you."
)


@click.group()
def phone() -> None:
    """Get questions on a phone and answer them, through ntfy.

    \b
    Example:
      ticketd phone setup https://ntfy.example.org
    """


@phone.command()
@click.argument("url")
@json_option
def setup(url: str, as_json: bool) -> None:
    """Make secret topics on your ntfy server, and show the one to subscribe to.

    If the server needs an access token, give it on stdin or at the prompt.

    \b
    Example:
      ticketd phone setup https://ntfy.example.org < token.txt
    """
    home = current_home()
    server = phone_setup.server_address(home, url)
    done = phone_setup.set_up(home, server, _token())
    output.warn(done.warnings)
    if as_json:
        where = {"server": done.server, "topic": done.topic, "url": done.link}
        about = {"shares": _LEAVES, "warnings": done.warnings}
        output.json({"enabled": True, **where, **about})
        return
    segno.make(done.link, error="l", micro=False).terminal(compact=True, border=2)
    output.say("In the ntfy app, subscribe to this topic:")
    output.say(f"  {done.link}", bold=True)
    output.say(f"\n{_LEAVES}")
    output.say("To end that, run: ticketd phone off")
    output.say("\nNext: ticketd phone test", bold=True)


def _token() -> str:
    if not on_terminal():
        return read_text(None, "", required=False)
    prompt = "Access token, if the server needs one"
    typed = click.prompt(prompt, "", hide_input=True, show_default=False, err=True)
    return str(typed)


@phone.command()
@click.option(
    "--for",
    "seconds",
    metavar="SECONDS",
    type=amount(),
    help=f"Wait this long for your tap. Default: {_TAP_SECONDS} on a terminal, else 0.",
)
@json_option
def test(seconds: float | None, as_json: bool) -> int:
    """Send a test notice, and check that a reply reaches the daemon.

    It starts the daemon if need be. Exit code 4: your tap did not come in time.

    \b
    Example:
      ticketd phone test --for 60
    """
    home = current_home()
    if seconds is None and on_terminal():
        seconds = _TAP_SECONDS
    button = phone_setup.begin_test(home)
    if not as_json:
        output.say(
            "The server took a notice, and a reply through it reached the daemon."
        )
    tapped = None
    if seconds:
        click.echo('Now tap "It arrived" on the phone.', err=True)
        tapped = phone_setup.tapped(home, button, seconds)
    if as_json:
        output.json({"enabled": True, "round_trip": True, "tapped": tapped})
    elif tapped:
        output.say("Your tap arrived. The phone can answer.")
    elif seconds:
        output.say("No tap came. Check that the app is subscribed to the topic.")
    else:
        output.say("To prove the phone too, run: ticketd phone test --for 120")
    return 4 if tapped is False else 0


@phone.command()
@json_option
def off(as_json: bool) -> None:
    """Forget the server, the topics and the token. Old buttons stop working.

    \b
    Example:
      ticketd phone off
    """
    was_on = phone_setup.turn_off(current_home())
    if as_json:
        output.json({"enabled": False})
    elif was_on:
        output.say("The phone is off. The server keeps old notices until they expire.")
    else:
        output.say("No phone was set up.")


@phone.command(hidden=True)
def send() -> None:
    """Send what is in the outbox, where no daemon does.

    \b
    Example:
      ticketd phone send
    """
    sending.without_daemon(current_home())
