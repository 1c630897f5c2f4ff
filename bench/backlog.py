"""A plan of 1,000 sections, beside one `new`. Each gets a fresh repository."""

from statistics import median

from bench.common import TICKETD, report, repository, run, timed

_SECTIONS = 1000
_RUNS = 3
_SECTION = """\
## Export table {number}

After: {before}

Write the table's rows to a CSV file, one row a line item.

- Amounts round half up.
- It is done when `make test` passes.
"""


def _once(plan):
    with repository() as root:
        (root / "PLAN.md").write_text(plan)
        run(root, TICKETD, "new", "Warms the caches")
        one = timed(lambda: run(root, TICKETD, "new", "One order"))
        whole = timed(lambda: run(root, TICKETD, "import", "PLAN.md"))
        again = timed(lambda: run(root, TICKETD, "import", "PLAN.md"))
        assert len(run(root, "git", "ls-files", "workorders").split()) == _SECTIONS + 2
        return one, whole, again


def main():
    sections = (
        _SECTION.format(number=number + 1, before=number or "none")
        for number in range(_SECTIONS)
    )
    plan = "\n".join(["# Exports\n\nKeep the API as it is.\n", *sections])
    one, whole, again = map(median, zip(*map(_once, [plan] * _RUNS), strict=True))
    report("new", one)
    report(f"import of {_SECTIONS:,} sections", whole)
    report("the same import again", again)
    report("import, against new", whole / one, "times", "target 10")
