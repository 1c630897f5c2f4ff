"""Orders as an agent would type them, and each kind of violation as an edit to them."""

from datetime import datetime

from ticketd.checks import audit
from ticketd.lint import check
from ticketd.lint.subject import LintSubject
from ticketd.protocol.config import Config
from ticketd.store.git.repository import open_repository

NOW = datetime.fromisoformat("2026-03-02T12:00:00+08:00")
PATH = "workorders/T0001-invoices.md"
HEAD = (
    "---\nid: T0001\nstatus: IN_PROGRESS\ntower_question: open\n---\n\n## Report\n\n"
    "### Questions for the Tower\n"
)


def question(number, text=None):
    fields = (
        "- Asked: 2026-03-02T09:00:00+08:00\n- Options: [A] Yes / [B] No\n"
        "- Blocking: yes\n"
    )
    return f"\n#### Q-{number}: {text or f'Keep column {number}?'}\n{fields}"


def answer(number, text="[A] Yes — it is used", by="tower"):
    return f"- **Answer Q-{number}**: {text} (2026-03-02T09:05:00+08:00; {by})\n"


ORDER = HEAD + question(1) + answer(1) + question(2)

VIOLATIONS = {
    "placeholder-answer": ORDER + "- **Answer Q-2**: TBD\n",
    "missing-flag": ORDER.replace("tower_question: open\n", ""),
    "bad-frontmatter": ORDER.replace("status:", "title: a: b\nstatus:"),
    "record-deleted": ORDER.replace(answer(1), ""),
    "record-reworded": ORDER.replace("Keep column 2", "Drop column 2"),
    "question-renumbered": ORDER.replace("Q-2", "Q-3"),
    "answered-in-advance": ORDER + question(3) + answer(3),
}


def findings(text, name="T0001-invoices.md", **config):
    return check.order(
        LintSubject(
            name,
            text.encode() if isinstance(text, str) else text,
            Config(**config),
            NOW,
        )
    )


def rules(found):
    return [each.rule for each in found]


def commit(repo, text, message="By hand", path=PATH):
    """Past any hook."""
    repo.write(path, text)
    repo.git("add", "-A")
    repo.git("commit", "-q", "--no-verify", "-m", message)
    return repo.head()


def audited(repo, revisions=None, libgit2=True):
    found = audit.audit(
        open_repository(repo.root, libgit2=libgit2), revisions, NOW
    ).findings
    return [(each.rule, each.commit) for each in found]


def staged(repo):
    return rules(audit.staged(open_repository(repo.root), NOW).introduced)
