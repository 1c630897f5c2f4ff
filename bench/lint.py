"""Linting 300 orders with no cache, beside two Markdown linters; and an audit of a long
history.
"""

from bench.common import (
    TICKETD,
    npm_peer,
    order,
    pip_peer,
    report,
    repository,
    run,
    side_by_side,
)

ORDERS = 300
COMMITS = 1_000


def _lint():
    rumdl, markdownlint = (
        pip_peer("rumdl"),
        npm_peer("markdownlint-cli2", "markdownlint-cli2"),
    )
    with repository(ORDERS) as root:
        assert run(root, TICKETD, "lint").startswith(f"{ORDERS} orders: no findings")
        commands = {
            "ticketd lint": (TICKETD, "lint"),
            "rumdl check --no-cache": (rumdl, "check", "--no-cache", "workorders"),
            "markdownlint-cli2": (markdownlint, "workorders/*.md"),
        }
        times = side_by_side(
            {
                name: lambda _, each=each: run(root, *each, codes=(0, 1))
                for name, each in commands.items()
            },
            runs=7,
        )
    for name, time in times.items():
        report(
            f"{name}, {ORDERS} orders",
            time,
            note=f"{time / times['ticketd lint']:.1f} times ticketd's",
        )


def _history(root):
    """Each order gets its question in one commit and its answer in the next."""
    stream = []
    for count in range(COMMITS // 3 + 1):
        number = 1_000 * (count + 1) + 10
        answered = order(number)
        asked = answered[: answered.index("- **Answer")].replace(
            "\n---\n", "\ntower_question: open\n---\n", 1
        )
        for text in (answered[: answered.index("### Questions")], asked, answered):
            stream.append(
                "commit refs/heads/long\n"
                "committer bench <bench@example.invalid>"
                f" {1_772_000_000 + len(stream)} +0000\n"
                f"data 4\nWork\nM 644 inline workorders/T{number}-order.md\n"
                f"data {len(text.encode())}\n{text}\n"
            )
    run(root, "git", "fast-import", "--quiet", stdin="".join(stream[:COMMITS]))
    run(root, "git", "checkout", "-q", "long")


def main():
    _lint()
    with repository() as root:
        _history(root)
        assert "no findings" in run(root, TICKETD, "audit")
        commands = {
            "audit": ("audit",),
            "audit of the last 10": ("audit", "HEAD~10..HEAD"),
            "log": ("log",),
        }
        times = side_by_side(
            {
                name: lambda _, each=each: run(root, TICKETD, *each)
                for name, each in commands.items()
            },
            runs=3,
        )
    for name, time in times.items():
        report(f"{name}, {COMMITS:,} commits that each change an order", time)


if __name__ == "__main__":
    main()
