import pytest

from ticketd.protocol.reading import quotes


@pytest.mark.parametrize(
    "text, fence",
    [
        ("One\n\n- two", None),
        ("```\n  code\n```", None),
        ("  indented\nfirst", "```"),
        ("- a\n  - b", "```"),
        ("```\nopen", "````"),
        ("```verbatim\nx\n```", "````"),
    ],
)
def test_only_a_layout_that_markdown_would_change_is_fenced(text, fence):
    lines = quotes.write_below(text)
    expected = f"{fence}verbatim" if fence else text.split("\n")[0]
    assert lines[0] == f"  > {expected}"
    assert quotes.read_below(["line", *lines]) == text


def test_a_formatters_blank_line_and_a_later_remark_are_not_the_text():
    assert quotes.read_below(["line", "", "> a", ">", "> b", "", "> c"]) == "a\n\nb"
    assert quotes.read_below(["line", "wrapped", "> "]) is None
