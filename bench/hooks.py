"""What the git hooks add to a commit, beside an empty hook under the pre-commit
framework.
"""

from contextlib import ExitStack

from bench.common import BIN, TICKETD, report, repository, run, side_by_side

ORDERS = 300
_EMPTY_HOOK = """repos:
  - repo: local
    hooks:
      - {id: empty, name: empty, entry: "true", language: system}
"""
_QUESTION = (
    "\n#### Q-{}: Keep column {}?\n- Asked: 2026-03-02T09:00:00+08:00\n- Blocking: no\n"
)
_EDITS = {
    "no order": ("notes.txt", "Line {}.\n"),
    "an order": ("workorders/T0001-order.md", "\nStep {} is done.\n"),
    "an order with questions": ("workorders/T0010-order.md", "\nStep {} is done.\n"),
    "a new question": ("workorders/T0100-order.md", _QUESTION),
}


def _commit(root, path, text):
    def action(turn):
        with (root / path).open("a") as file:
            file.write(text.format(turn + 2, turn))
        run(root, "git", "commit", "-qam", "Work")

    return action


def main():
    with ExitStack() as stack:
        roots = {
            name: stack.enter_context(repository(ORDERS))
            for name in ("none", "ticketd", "pre-commit")
        }
        run(roots["ticketd"], TICKETD, "hooks", "install")
        framework = roots["pre-commit"]
        (framework / ".pre-commit-config.yaml").write_text(_EMPTY_HOOK)
        run(framework, "git", "add", "-A")
        run(framework, "git", "commit", "-qm", "Configure pre-commit")
        run(framework, str(BIN / "pre-commit"), "install")
        for what, edit in _EDITS.items():
            times = side_by_side(
                {name: _commit(root, *edit) for name, root in roots.items()}, runs=15
            )
            report(f"commit of {what}: no hooks", times["none"])
            report(
                f"commit of {what}: added by ticketd's hooks",
                times["ticketd"] - times["none"],
            )
            report(
                f"commit of {what}: added by an empty pre-commit hook",
                times["pre-commit"] - times["none"],
            )


if __name__ == "__main__":
    main()
