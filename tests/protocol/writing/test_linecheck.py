import pytest

from ticketd.protocol.writing import linecheck

HEADING = "### 待塔台決策"
ANSWER = "- **塔台答覆 Q-7**：好"


@pytest.mark.parametrize(
    "above, mending",
    [
        ([HEADING], None),
        (["## 塔台補充（Renew #2）"], None),
        ([HEADING, "  > ```"], None),
        ([HEADING, "```", "### 其他", "```"], None),
        ([HEADING, "  ```code```"], ["```"]),
        ([HEADING, "### 其他"], [HEADING]),
        (["```", HEADING], ["```", HEADING]),
    ],
)
def test_an_answer_is_seen_or_a_comment_shows_it(above, mending):
    line = len(above) + 1
    comments = linecheck.comments_to_show([*above, ANSWER], [line])
    if mending is None:
        assert not comments
    else:
        assert not linecheck.answer_lines([*above, ANSWER])
        assert comments[line][1:-1] == mending
    mended = [*above, *comments.get(line, []), ANSWER]
    assert linecheck.answer_lines(mended) == {len(mended): 7}
