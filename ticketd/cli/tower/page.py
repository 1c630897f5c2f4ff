"""`open`: the answer page, in a browser or as a link."""

import os
import sys
import webbrowser
from urllib.parse import urlsplit

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops import page
from ticketd.ops.home import locate
from ticketd.supervisor import own_daemon


@click.command("open")
@click.argument("order_id", metavar="[ID]", required=False)
@click.option(
    "--print", "only_print", is_flag=True, help="Print the link, and open no browser."
)
@click.option(
    "--qr", is_flag=True, help="Print the link as a QR code too, for a phone."
)
@json_option
def open_page(order_id: str | None, only_print: bool, qr: bool, as_json: bool) -> None:
    """Open the answer page, starting the daemon if need be.

    Whoever has the link can answer as you, until the daemon stops.

    \b
    Example:
      ticketd open
      ticketd open T0007 --qr
    """
    home = current_home()
    order_id = order_id and locate(home, order_id).id
    served = page.served(home)
    own_daemon.leave_running(home)
    address = served.url
    url = page.link(address, page.pass_for(home, served.tenure), order_id)
    if as_json:
        output.json({"url": url})
    elif qr:
        _print_for_a_phone(url)
    elif only_print:
        output.say(url)
    else:
        short = page.short_pass(home, served.tenure)
        if _launch(page.link(address, short, order_id)):
            hint = "For a link to copy, run: ticketd open --print"
            output.say(f"Opened {address} in your browser. {hint}")
        else:
            output.say(url)


def _print_for_a_phone(url: str) -> None:
    import segno  # It is slow to load, and only --qr needs it.

    segno.make(url, error="l").terminal(compact=True, border=2)
    output.say(url)
    if urlsplit(url).hostname in (page.LOOPBACK, "localhost", "::1"):
        hint = "For a phone, set ticketd.webUrl or ticketd.webHost."
        output.warn([f"Only this machine can reach that address. {hint}"])


def _launch(url: str) -> bool:
    # With no display, Python would start a text browser, in which the page cannot work.
    desktop = (
        sys.platform in ("darwin", "win32")
        or os.environ.get("DISPLAY")
        or os.environ.get("WAYLAND_DISPLAY")
    )
    return bool(os.environ.get("BROWSER") or desktop) and webbrowser.open(url)
