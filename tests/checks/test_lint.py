from datetime import UTC, datetime

from ticketd.checks import lint
from ticketd.protocol.runs.dependencies import Graph


def test_a_long_chain_is_walked_once_and_a_cycle_on_it_is_found(tmp_path, monkeypatch):
    after = {number: f"T{number - 1:04}" for number in range(2, 101)}
    after |= {1: "", 101: "T0100, T0102", 102: "T0101"}
    for number, needed in after.items():
        text = f"---\nstatus: PENDING\ndepends_on: [{needed}]\n---\n"
        (tmp_path / f"T{number:04}-step.md").write_text(text)
    walked = []
    monkeypatch.setattr(
        lint, "Graph", lambda nodes: walked.extend(nodes) or Graph(nodes)
    )
    found = lint.lint(tmp_path, ["."], datetime.now(UTC)).findings
    about_dependencies = [each for each in found if "dependency" in each.rule]
    assert [(each.path, each.rule) for each in about_dependencies] == [
        ("T0101-step.md", "dependency-cycle"),
        ("T0102-step.md", "dependency-cycle"),
    ]
    assert len(walked) < 5 * len(after)
