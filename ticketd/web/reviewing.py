"""The morning's requests: a file's lines, Land, Confirm and Approve."""

from typing import Annotated

from msgspec import Meta, Struct

from ticketd.errors import bad_input
from ticketd.morning import background, confirming, diff
from ticketd.ops import backlog
from ticketd.ops.answering import forms
from ticketd.ops.home import Home
from ticketd.protocol.views import Json
from ticketd.web import diff_lines, drawing

_Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]


class WantedFile(Struct):
    start: _Commit
    end: _Commit
    index: Annotated[int, Meta(ge=0)]
    coloured: bool = False


class ToLand(Struct):
    results: Annotated[dict[str, tuple[_Commit, ...]], Meta(min_length=1)]
    squash: bool = False


class ToConfirm(Struct):
    questions: list[confirming.ShownAssumption]


class ToApprove(Struct):
    orders: list[str]


class Nothing(Struct):
    pass


def lines(home: Home, form: WantedFile) -> Json:
    change = diff.between(home, form.start, form.end)
    files = diff.files(change)
    if form.index >= len(files):
        raise bad_input("The change has no such file.", "Reload the page.")
    found = diff_lines.of(change, files[form.index], form.coloured)
    return {"html": drawing.file_lines(found)}


def land(home: Home, form: ToLand) -> Json:
    background.start(home, form.results, form.squash)
    return {"warnings": []}


def stop_landing(_: Home, __: Nothing) -> Json:
    background.stop()
    return {"warnings": []}


def confirm(home: Home, form: ToConfirm) -> Json:
    return {"warnings": confirming.confirm_shown(home, form.questions)}


def approve(home: Home, form: ToApprove) -> Json:
    warnings = backlog.approve(home, form.orders).warnings
    return {"warnings": [*warnings, *forms.if_no_work(home, form.orders)]}
