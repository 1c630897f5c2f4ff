"""`grill_user`: a round, on the page, in a terminal and in the host's form at once."""

import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from ticketd.agents.mcp import form, schemas
from ticketd.agents.mcp.call import Call, CallRunner, Listed
from ticketd.agents.mcp.schemas import (
    WAIT_SECONDS,
    array,
    of,
    record,
    seconds,
    shape,
    text,
)
from ticketd.errors import Refused, TicketdError
from ticketd.ops.asking import interview
from ticketd.ops.asking.interview import Opened
from ticketd.ops.home import locate
from ticketd.protocol.moves.interview import drafts as drafts_of
from ticketd.protocol.views import Json

Context = ServerRequestContext[Any]

_FORM = "round"
_QUESTION = record(
    {
        "id": text(
            "grill_ and then snake_case, such as grill_auth_method."
            " Unique in the round, and stable."
        ),
        "header": text("A label of a word or two."),
        "question": text(),
        "options": array(schemas.OPTION, "Two or more. Leave it out for free text."),
        "recommended": of(
            "integer", "The index, from 0, of the option that you recommend."
        ),
        "multiSelect": of("boolean", "Several options may be chosen."),
        "maxLength": of("integer", "The most characters of free text."),
        "explanation": text("Why you recommend it."),
        "placeholder": text("A hint for the text field."),
        "required": of("boolean", "Default: true."),
    },
    ["id", "header", "question"],
)
_ANSWERS = array(
    shape(
        id=text(),
        selected=array(text(), "The chosen labels."),
        custom=text("The user's own words."),
    )
)

TOOL = Listed(
    "grill_user",
    "Interview the user: one round of up to 16 questions on one branch of a decision,"
    " each with your recommendation. Only the main agent may call it, never a subagent."
    " The user's notes come last, as grill_additional_notes."
    " `revisions` holds earlier rounds whose answers have changed; the latest stands."
    " If it returns status pending, or the call is cut off,"
    " repeat the very same call: nothing is asked twice. There is nothing to close.",
    record(
        {
            "branch": text(
                "The name of the round: the branch of the decision that it settles."
            ),
            "questions": array(_QUESTION),
            "order": text(
                "The order to keep the round in."
                " Default: this agent's own, else one for the interview."
            ),
            "seconds": seconds(WAIT_SECONDS),
        },
        ["branch", "questions"],
    ),
    shape(
        roundId=text(),
        hub=shape(sessionId=text("The order's ID."), url=text("The answer page.")),
        revisions=array(
            shape(
                round=of("integer"),
                name=text(),
                revision=of("integer"),
                answers=_ANSWERS,
            )
        ),
        answers=_ANSWERS,
        status=schemas.one_of(
            ["pending"], "Only while the round is open, in place of answers."
        ),
        next=schemas.NEXT,
    ),
)


class Interviewer:
    """One server's rounds share an order, so each reports the others' revisions."""

    def __init__(self, session: CallRunner) -> None:
        self.session = session
        self.order: str | None = None
        self.declined: set[str] = set()
        self.opening = threading.Lock()

    async def grill(
        self, context: Context, arguments: Json, responses: types.InputResponses | None
    ) -> Json | types.InputRequiredResult:
        opened, asks_form = await self.session.run(
            partial(self._open, self._form_version(context)), arguments
        )
        reply = (responses or {}).get(_FORM)
        if reply is None and asks_form:
            if not context.session.can_send_request:
                # From MCP 2026-07-28 on, the client shows the form and calls again.
                asked = types.ElicitRequestFormParams(
                    message=form.message(opened),
                    requested_schema=form.schema(opened.round),
                )
                return types.InputRequiredResult(
                    input_requests={_FORM: types.ElicitRequest(params=asked)}
                )
            reply = await self._race(context, opened, arguments)
        else:
            await context.session.report_progress(0, message=_where(opened))
        given = None
        if isinstance(reply, types.ElicitResult):
            given = reply
        return await self.session.run(
            partial(self._conclude, opened, given, asks_form), arguments
        )

    def _form_version(self, context: Context) -> str | None:
        """The protocol version, if this client may be sent a form."""
        environ = self.session.environ
        unattended = environ.get("CT_MODE", "").strip().lower() == "yolo"
        if unattended and environ.get("TICKETD_ROLE") != "tower":
            return None
        client = context.session.client_capabilities or types.ClientCapabilities()
        offered = client.elicitation
        if offered is None or (offered.form is None and offered.url is not None):
            return None
        return context.protocol_version

    def _open(self, version: str | None, call: Call) -> tuple[Opened, bool]:
        """The round, and whether to show its form."""
        home = call.home
        drafts = drafts_of(
            call.get("branch"), call.get("questions"), home.settings.max_questions
        )
        fits = version is not None and form.fits(drafts, version)
        if not interview.has_surface(home):
            self.session.start_daemon()
        with self.opening:
            named = None
            if call.named_order:
                named = locate(home, call.named_order)
            file = named or interview.order_holding(home, drafts, self.order)
            if not (
                fits
                or interview.has_surface(home)
                or (file and interview.has_ended(file, drafts))
            ):
                raise Refused(
                    "no-surface",
                    "The user has nowhere to answer: no page is served,"
                    " no terminal is watching, and no form can open.",
                    "Ask in the conversation."
                    " To see why there is no page, the user can run: ticketd open",
                )
            opened = interview.open_round(
                home, file or interview.new_order(home, drafts), drafts
            )
            if not named:
                self.order = opened.order.id
        waits = call.seconds(WAIT_SECONDS) > 0 and not interview.wait(home, opened, 0)
        return opened, fits and waits and opened.round.id not in self.declined

    async def _race(
        self, context: Context, opened: Opened, arguments: Json
    ) -> types.ElicitResult | None:
        """The form's reply, unless the round ends first.

        An open form outlasts the usual wait: closing it would lose what was typed.
        """
        reply = None

        def ended(call: Call) -> bool:
            return interview.wait(
                call.home, opened, call.seconds(WAIT_SECONDS), call.cancelled
            )

        async def elsewhere(stop: Callable[[], None]) -> None:
            with suppress(TicketdError):  # `_conclude` meets it again, and reports it.
                for turn in itertools.count(1):
                    over = await self.session.run(ended, arguments)
                    if over or "seconds" in arguments:
                        break
                    await context.session.report_progress(turn, message=_where(opened))
            stop()

        async with anyio.create_task_group() as group:
            group.start_soon(elsewhere, group.cancel_scope.cancel)
            try:
                reply = await context.session.elicit_form(
                    form.message(opened), form.schema(opened.round), context.request_id
                )
            except MCPError:
                reply = types.ElicitResult(action="cancel")
            group.cancel_scope.cancel()
        return reply

    def _conclude(
        self,
        opened: Opened,
        reply: types.ElicitResult | None,
        had_form: bool,
        call: Call,
    ) -> Json:
        home = call.home
        if reply and reply.action == "accept":
            content = reply.content or {}
            interview.submit(
                home, opened, form.decisions(opened.round, content), form.note(content)
            )
        elif reply:
            # Some hosts decline by themselves, so the other surfaces stay open.
            self.declined.add(opened.round.id)
        if opened.round.id in self.declined and not interview.has_surface(home):
            interview.cancel(home, opened)
        # After a form that was partly filled in, a repeat shows it for the rest.
        if not had_form or opened.round.id in self.declined:
            interview.wait(home, opened, call.seconds(WAIT_SECONDS), call.cancelled)
        try:
            result = None
            if not call.cancelled():
                result = interview.hand_over(home, opened)
        except Refused as refusal:
            if self.order == opened.order.id and refusal.code != "round-cancelled":
                # It is BLOCKED or gone, so the next round starts a new order.
                self.order = None
            raise
        again = (
            "The user has not answered yet."
            f" Tell them: {_where(opened)} Then repeat this very call."
        )
        return result or opened.heading() | {"status": "pending", "next": again}


def _where(opened: Opened) -> str:
    terminal = "in a terminal: `ticketd inbox --to user`."
    if opened.url:
        page = f"at {opened.url} (`ticketd open` signs the browser in)"
        return f"The questions are {page}, or {terminal}"
    return f"The questions are {terminal}"
