"""Tells plans, task files and a forge's issues apart, and reads each as tasks."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from ticketd.errors import Unreadable, bad_input
from ticketd.protocol import limits, names
from ticketd.protocol.backlog.plans import PlanFile
from ticketd.protocol.backlog.tasks import Prerequisite, Task, folded
from ticketd.protocol.reading import metadata
from ticketd.protocol.reading.document import Document
from ticketd.protocol.text import storable, summary
from ticketd.protocol.writing.new_order import FRONTMATTER

_JSON = re.compile(r"\s*(?:\[\s*(?:\{|\]\s*\Z)|\{\s*\"|null\s*\Z)")
_DEPENDENCIES = ("dependencies", "depends_on", "depends-on", "blocked_by", "after")
_FINISHED = re.compile(
    r"done|completed?|closed|finished|fixed|resolved|merged|archived|abandoned"
    r"|cancell?ed|won.?t.?(?:do|fix)|已?完成"
)
_FORGES = (
    "Use: gh issue list --json title,body,url,state; glab issue list --output json;"
    " or tea issues list --output json --fields title,body,url,state"
)
Imported = Callable[[], Collection[str]]  # The keys of the tasks that are orders.


def read(
    texts: Mapping[str, str], by: str | None, imported: Imported = set
) -> tuple[list[Task], list[str]]:
    """The tasks in the texts, which are given by path, and warnings."""
    tasks: list[Task] = []
    warnings = []
    documents = {}
    for name, text in texts.items():
        if not text.strip():
            raise bad_input(f"{name} is empty, so there is nothing to import.")
        if _JSON.match(text):
            tasks += sorted(_issues(name, text), key=lambda task: int(task.own_id))
        else:
            documents[name] = _document(name, text)
    among_tasks = any(_is_task(each, len(texts)) for each in documents.values())
    for name, document in documents.items():
        if by == "file" or (not by and _is_task(document, len(texts))):
            tasks.append(_task_file(name, document))
        elif among_tasks and not by:
            warnings.append(f"{name} has no frontmatter, so it is left out.")
        else:
            tasks += _planned(name, document, by, imported)
    return tasks, warnings


def _document(name: str, text: str) -> Document:
    text = re.sub(r"\r\n?", "\n", text)
    if not re.match(FRONTMATTER, text.lstrip()):
        text = re.sub(r"\A(\s*)---", r"\1***", text)  # Only a rule.
    try:
        return Document(text.encode())
    except Unreadable as error:
        raise error.within(name) from None


def _is_task(document: Document, files: int) -> bool:
    """A plan too may have frontmatter, with a title and a status."""
    keys = document.header.values.keys()
    return bool(keys & {"id", *_DEPENDENCIES} or (keys and files > 1))


def _planned(
    name: str, document: Document, by: str | None, imported: Imported
) -> Iterator[Task]:
    plan = PlanFile(document, name)
    ways = [by] if by else plan.ways()
    if len(ways) > 1:
        by = plan.way_of(imported()) or plan.evident_way()
        ways = [by] if by else ways
    choices = list(map(plan.describe, ways))
    if not by and document.header.text("status"):
        ways.append("file")
        choices.append("--by file gives 1")
    if len(ways) > 1:
        message = f"{name} can be cut into orders in {len(ways)} ways."
        raise bad_input(message, f"Choose one: {'; '.join(choices)}.")
    if not ways and not document.header.values:
        hint = "Give each task a heading or a `- [ ]`. For one order, add --by file."
        raise bad_input(f"{name} has no headings and no task list.", hint)
    if ways in ([], ["file"]):
        return iter([_task_file(name, document)])
    return plan.cut(ways[0])


def _task_file(name: str, document: Document) -> Task:
    header = document.header
    folder, file = posixpath.split(name)
    stem = file.removesuffix(".md")
    needs = []
    for value in filter(None, map(header.values.get, _DEPENDENCIES)):
        listed = value if isinstance(value, list) else [value]
        needs += [Prerequisite(str(each), name, strict=False) for each in listed]
    title = header.text("title") or metadata.title(document) or stem
    return Task(
        f"{folder or '.'}/",
        summary(title, limits.TITLE_CHARS),
        "\n".join(document.lines[header.end :]).strip("\n"),
        needs,
        own_id=header.text("id") or stem,
        finished=bool(_FINISHED.fullmatch(folded(header.text("status") or ""))),
    )


def _issues(name: str, text: str) -> Iterator[Task]:
    try:
        given = json.loads(text) or []
    except (ValueError, RecursionError) as error:
        raise bad_input(f"{name} is not valid JSON: {error}.", _FORGES) from None
    for number, issue in enumerate(given if isinstance(given, list) else [given], 1):
        where = f"Issue {number} in {name}"
        link = _field(issue, where, "html_url", "web_url", "url")
        found = names.ISSUE_LINK.fullmatch(link)
        if not found:
            raise bad_input(
                f"{where} has no link to an issue: {summary(link)}", _FORGES
            )
        yield Task(
            found[1],
            summary(_field(issue, where, "title"), limits.TITLE_CHARS),
            _field(issue, where, "body", "description"),
            own_id=found[2],
            finished=folded(str(issue.get("state"))) == "closed",
            proposed_by=link,
            closes=link,
        )


def _field(issue: object, where: str, *spellings: str) -> str:
    """The first of the forges' names for it that the issue has."""
    for key in spellings:
        if isinstance(issue, dict) and isinstance(issue.get(key, 0), str | None):
            return storable(issue[key] or "")
    raise bad_input(f"{where} has no {' or '.join(spellings)}.", _FORGES)
