"""The digest as text. Prose is cut to the width, and a command never is."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from rich.cells import cell_len, set_cell_size

from ticketd.cli import output
from ticketd.overview.digest import DecidedForYou, Digest, Left, Waiting
from ticketd.overview.recaps import Recap, opening
from ticketd.overview.stalls import Stall
from ticketd.protocol import names, views
from ticketd.protocol.model import By, Status
from ticketd.protocol.runs.spending import Spending
from ticketd.protocol.text import counted, first_few, printable

SCREEN_ROWS = 50
_OLDER_SHOWN = 3
_LEFT_SHOWN = 6
_PROPOSALS_SHOWN = 20
_IDS_NAMED = 3
_LEAST_PROSE = 12
_INDENT = " " * 9
_STATES = {"exited": "exited", "stuck": "stuck", "held": "held back"}
_VERDICTS = {
    "passed": "check passed",
    "failed": "check failed",
    "none": "no check",
    "no-change": "no change",
}


def lines(found: Digest, width: int, hint: Callable[[str], str]) -> list[str]:
    """With too many rows for a screen, each finished order gets only one."""
    roomy = list(_Page(found, width, hint, tight=False).lines())
    if len(roomy) <= SCREEN_ROWS:
        return roomy
    return list(_Page(found, width, hint, tight=True).lines())


def upside_down(found: Digest, width: int, hint: Callable[[str], str]) -> list[str]:
    """The most urgent last, for a terminal on which the top would scroll away."""
    return list(_Page(found, width, hint, tight=True).upside_down())


def _cut(text: str, width: int) -> str:
    """One line of at most `width` columns. A Chinese character takes two."""
    line = printable(" ".join(text[: 20 * max(width, 1)].split()))
    if cell_len(line) <= width:
        return line
    return set_cell_size(line, max(width - 1, 0)).rstrip() + "…"


def _two_lines(text: str, first_width: int, second_width: int) -> tuple[str, str]:
    """The second is empty if one line is enough."""
    line = _cut(text, first_width + second_width + 1)
    if cell_len(line) <= first_width:
        return line, ""
    first = set_cell_size(line, first_width).rstrip()
    whole_words = first.rpartition(" ")[0]
    if line[len(first)] != " " and 2 * len(whole_words) > len(first):
        first = whole_words
    return first, _cut(line[len(first) :], second_width)


def _beside(prose: str, facts: str, width: int) -> tuple[str, str]:
    """The facts stand at the right edge, and the prose gives way to them."""
    if not facts:
        return _cut(prose, width), ""
    room = max(width - cell_len(facts) - 2, _LEAST_PROSE)
    return set_cell_size(_cut(prose, room), room), f"  {printable(facts)}"


def _behind(order_ids: Sequence[str]) -> str:
    if not order_ids:
        return ""
    if len(order_ids) > _IDS_NAMED:
        return f"holds up {len(order_ids)} orders"
    return f"holds up {', '.join(order_ids)}"


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


class _Page(Struct, frozen=True, dict=True):
    found: Digest
    width: int
    hint: Callable[[str], str]  # Makes a command work from where the user is.
    tight: bool

    def lines(self) -> Iterator[str]:
        yield output.styled(self._headline(), bold=True)
        for section in self._sections():
            yield from section
        yield from self._next_steps()

    def upside_down(self) -> Iterator[str]:
        for section in reversed(self._sections()):
            yield from section
        yield output.styled(self._headline(), bold=True)
        yield from self._next_steps()

    def _sections(self) -> list[Iterator[str]]:
        """The most urgent first."""
        yours = [each for each in self.found.waiting if each.for_user]
        towers = [each for each in self.found.waiting if not each.for_user]
        return [
            self._questions("Waiting for you", yours),
            self._questions("With the Tower", towers),
            self._stalls(),
            self._refusals(),
            self._decisions(),
            self._results(),
            self._proposals(),
            self._rest(),
        ]

    def _headline(self) -> str:
        found = self.found
        since = found.since.astimezone(found.now.tzinfo)
        period = f"Since {since:%a %d %b %H:%M} ({output.age(since, found.now)})"
        if found.is_empty:
            return f"{period}: nothing has happened, and nothing waits."
        counts = {
            "waiting": len(found.waiting),
            "stalled": len(found.stalled),
            "finished": len(found.finished) - len(found.stale),
            "stale": len(found.stale),
            "proposed": len(found.proposed),
            "left": len(found.left),
        }
        parts = [f"{count} {name}" for name, count in counts.items() if count]
        parts += _spending(found.spent)
        return f"{period}: {', '.join(parts) or 'nothing is finished yet'}"

    # Pieces

    def _heading(self, name: str, colour: str, remark: str = "") -> Iterator[str]:
        if not self.tight:
            yield ""
        heading = output.styled(name, fg=colour, bold=True)
        yield heading + output.styled(f"  {remark}", dim=True) if remark else heading

    def _row(self, name: str, prose: str, facts: str = "") -> str:
        lead = f"  {name}  "
        prose, facts = _beside(prose, facts, self.width - cell_len(lead))
        return output.styled(lead, bold=True) + prose + facts

    def _below(self, prose: str, facts: str = "") -> str:
        prose, facts = _beside(prose, facts, self._room)
        return _INDENT + output.styled(prose, dim=True) + facts

    @property
    def _room(self) -> int:
        return self.width - len(_INDENT)

    # What waits

    def _questions(self, name: str, group: Sequence[Waiting]) -> Iterator[str]:
        if group:
            to_answer = self.hint("to answer: ticketd inbox")
            yield from self._heading(name, "magenta", to_answer)
        for each in group:
            yield from self._question(each)

    def _question(self, waiting: Waiting) -> Iterator[str]:
        order, question = waiting.pending.order, waiting.pending.question
        asked = question.asked
        waited = output.age(asked.asked_at, self.found.now)
        name = f"{order.id} {question.ref}"
        first, rest = _two_lines(asked.text, self.width - len(name) - 4, self._room)
        yield self._row(name, first)
        if rest:
            yield _INDENT + rest
        facts = _joined(_behind(waiting.behind), waited)
        options = " ".join(f"[{each.letter}] {each.label}" for each in asked.options)
        if cell_len(options) > self._room - len(facts) - 2:  # Some would pass for all.
            options = counted(len(asked.options), "option")
        if question.assumed:
            options = f"assumed {views.assumption(question)}"
        yield self._below(_joined(options, order.title), facts)
        if waiting.not_assumed:
            yield self._below(f"not assumed: {waiting.not_assumed}")

    # What has stalled

    def _stalls(self) -> Iterator[str]:
        stalled = self.found.stalled
        older = [each for each in stalled if not each.recent and each.kind != "exited"]
        hidden = {each.row.name for each in older[_OLDER_SHOWN:]}
        if stalled:
            yield from self._heading("Stalled or failed", "red")
        recaps = {each.row.name: each for each in self.found.orders}
        for stall in stalled:
            if stall.row.name not in hidden:
                yield from self._stall(stall)
                if recap := recaps.get(stall.row.name):
                    yield from self._remarks(recap)
        if hidden:
            yield self.hint(f"  and {len(hidden)} more from before: ticketd status")

    def _stall(self, stall: Stall) -> Iterator[str]:
        state = _STATES.get(stall.kind) or stall.row.heading["status"]
        title = stall.row.heading["title"] or ""
        command = self.hint(stall.command or "")
        if stall.command == self.found.go_on:
            command = ""  # The last line has it.
        beside = cell_len(command) <= self.width // 2
        yield self._row(stall.row.id, f"{state}: {title}", command if beside else "")
        why = _joined(_behind(stall.behind), opening(stall.why))
        if stall.kind == "held":  # Its reason has the cure.
            yield _INDENT + printable(why)
        else:
            for line in filter(None, _two_lines(why, self._room, self._room)):
                yield self._below(line)
        if stall.output:
            yield self._below(f"> {stall.output.reveal_last_line()}")
        if not beside:
            yield _INDENT + printable(command)

    def _refusals(self) -> Iterator[str]:
        refused = [each for each in self.found.orders if each.refused]
        if refused:
            remark = "to allow one, set what it needs: git config --add"
            yield from self._heading("Refused permissions", "yellow", remark)
        for recap in refused:
            first, *others = recap.refused
            more = f"and {len(others)} more" if others else ""
            yield self._row(recap.order.id, first, more)

    # What was decided

    def _decisions(self) -> Iterator[str]:
        if self.found.decided:
            yield from self._heading("Decided for you", "cyan", self._to_change())
        for each in self.found.decided:
            yield from self._decision(each)

    def _to_change(self) -> str:
        """A finished order has no worker to read a revision."""
        command = "ticketd revise ID Q-N LETTER"
        if any(each.order.finished for each in self.found.decided):
            command += " --reopen"
        return self.hint(f"to change: {command}")

    def _decision(self, decided: DecidedForYou) -> Iterator[str]:
        question, answer = decided.question, decided.question.answer
        assert answer
        options = [question.asked.option(letter) for letter in answer.choices]
        chosen = views.labels(filter(None, options))
        verdict = f"→ {_cut(chosen or answer.text, self.width // 3)}"
        yield self._row(
            f"{decided.order.id} {question.ref}", question.asked.text, verdict
        )
        reason = views.reason(answer, question.asked)
        if answer.by == By.AUTO:
            yield self._below(f"by your preference {reason or ''}")
        elif decided.source:
            yield self._below('by the Tower, from {}: "{}"'.format(*decided.source))
        else:
            yield self._below(f"by the Tower: {reason or 'it gave no reason'}")

    # What is finished

    def _results(self) -> Iterator[str]:
        if self.found.finished:
            yield from self._heading("Finished", "green")
        for recap in self.found.finished:
            yield from self._finished(recap)
            yield from self._remarks(recap)

    def _remarks(self, recap: Recap) -> Iterator[str]:
        """They name files and folders, so they are never cut."""
        for remark in recap.remarks:
            yield _INDENT + output.styled(printable(remark), fg="yellow")

    def _finished(self, recap: Recap) -> Iterator[str]:
        order, report = recap.order, opening(recap.report)
        facts = self._columns(recap)
        if self.tight:
            title = order.title or ""
            if report:
                title = _cut(title, (self._room - cell_len(facts)) // 2)
            yield self._row(order.id, _joined(title, report), facts)
            return
        yield self._row(order.id, order.title or "", facts)
        if report:
            yield self._below(report)

    def _columns(self, recap: Recap) -> str:
        cells = zip(self._facts(recap), self._widths, strict=True)
        return " ".join(cell.rjust(width) for cell, width in cells if cell or width)

    @cached_property
    def _widths(self) -> list[int]:
        rows = [self._facts(each) for each in self.found.finished[:SCREEN_ROWS]]
        return [max(map(len, column)) for column in zip(*rows, strict=True)]

    def _facts(self, recap: Recap) -> list[str]:
        size = files = tokens = ""
        if recap.size and recap.size.files:
            size = f"+{recap.size.added} -{recap.size.removed}"
            if not self.tight:
                files = counted(recap.size.files, "file")
        if recap.spent.tokens and not self.tight:
            tokens = f"{recap.spent.tokens} tok"
        return [
            recap.branch or "",
            files,
            size,
            _verdict(recap),
            tokens,
            recap.spent.price,
        ]

    # What is left

    def _proposals(self) -> Iterator[str]:
        proposed = self.found.proposed
        if proposed:
            commands = self.hint("ticketd approve ID, or ticketd cancel ID")
            yield from self._heading("Proposed", "magenta", commands)
        for row in proposed[:_PROPOSALS_SHOWN]:
            origin, needs = row.heading["proposed_by"], row.heading["depends_on"]
            if issue := names.ISSUE_LINK.fullmatch(origin or ""):
                origin = f"issue {issue[2]}"
            facts = _joined(
                origin and f"from {_cut(origin, 20)}",
                f"after {first_few(needs, _IDS_NAMED)}" if needs else "",
            )
            yield self._row(row.id, row.heading["title"] or "", facts)
        if hidden := len(proposed[_PROPOSALS_SHOWN:]):
            yield self.hint(f"  and {hidden} more: ticketd list --status PROPOSED")

    def _rest(self) -> Iterator[str]:
        left = self.found.left
        counts = Counter(_state(each) for each in left)
        if left:
            remark = ", ".join(f"{count} {state}" for state, count in counts.items())
            yield from self._heading("Left", "blue", remark)
        # One that is named above, as held up by another, is not named again.
        holding: list[Waiting | Stall] = [*self.found.waiting, *self.found.stalled]
        held_up = {order_id for each in holding for order_id in each.behind}
        unnamed = [each for each in left if each.row.id not in held_up]
        notable = [each for each in unnamed if _situation(each)]
        for each in notable[:_LEFT_SHOWN]:
            title = each.row.heading["title"]
            yield self._row(each.row.id, _joined(_situation(each), title))
        if len(notable) > _LEFT_SHOWN:
            yield self.hint(f"  and {len(notable) - _LEFT_SHOWN} more: ticketd status")

    def _next_steps(self) -> Iterator[str]:
        steps = [_to_land(self.found)] if self.found.ready else []
        if ids := [each.row.id for each in self.found.unreviewed]:
            command = f"ticketd land {' '.join(ids)}"
            steps.append(f"Unreviewed work lands only when it is named: {command}")
        if count := len(self.found.provisional):
            steps.append(
                f"{counted(count, 'result')} will be ready once you confirm what was"
                " assumed: ticketd inbox, or ticketd land"
            )
        if self.found.go_on:
            steps.append(f"No supervisor is running. To go on: {self.found.go_on}")
        if steps and not self.tight:
            yield ""
        for step in steps:
            yield printable(self.hint(step))


def _to_land(found: Digest) -> str:
    flags = "".join(f" {flag} COMMAND" for flag in found.flags_to_land)
    land = f"ticketd land{flags}"
    if len(found.ready) == 1:
        return f"1 result is ready. To land it: {land}"
    if found.need_fits:
        work = "ticketd work"
        if not found.has_a_night:  # Then `land` takes its commands from this one.
            work, land = f"ticketd work{flags} -- AGENT", "ticketd land"
        return (
            f"{len(found.ready)} results are ready, each alone."
            f" To fit them together again, and land them: {work}; {land}"
        )
    together = ", and pass together" if found.pass_together else ""
    return f"{len(found.ready)} results are ready{together}. To land them: {land}"


def _spending(spent: Spending) -> Iterator[str]:
    if spent.tokens:
        yield f"{spent.tokens} tokens"
    if spent.usd is not None:
        yield spent.price
    elif spent.unpriced:
        yield "cost unknown"


def _verdict(recap: Recap) -> str:
    if recap.order.status not in (Status.DONE, Status.FIXED):
        return (recap.order.written_status or "").lower()[:12]
    return _VERDICTS.get(recap.verdict, recap.verdict)


def _state(left: Left) -> str:
    return "held back" if left.account.waits_for else left.account.worker.state


def _situation(left: Left) -> str:
    """Empty for an order that simply stands in the queue."""
    account = left.account
    if account.waits_for:
        return f"waits for {'; '.join(account.waits_for)}"
    if account.why:
        return f"{account.worker.state}: {account.why}"
    if left.row.in_hand or account.worker.state != "queued":
        return account.worker.state
    return ""
