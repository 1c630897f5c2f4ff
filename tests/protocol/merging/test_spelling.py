from ticketd.protocol.merging import spelling, version

HEADING = "### Questions for the Tower\r\n\r\n#### Q-1: Why?\r\n"


def text(body):
    return version.of((HEADING + body).encode(), "T0001-a.md", "en")


def test_a_write_keeps_the_new_spelling_and_its_line_ends():
    known, file = text("- Why: *so*\r\n"), text("* Why: _so_\n")
    assert spelling.as_first_written(file, known).data == known.data
    edited = text("- Why: *so*\r\n- **Answer Q-1**: Yes\r\n")
    written = spelling.as_in_file(edited, file, known)
    assert written.data == text("* Why: _so_\n- **Answer Q-1**: Yes\r\n").data


def test_a_respelled_placeholder_is_still_no_answer():
    known = text("- **Answer Q-1**: ________\r\n")
    file = text("- **Answer Q-1**: " + r"\_" * 8 + "\r\n")
    assert spelling.as_first_written(file, known).order.question(1).answer is None


def test_a_mistyped_answer_counts_once_it_is_mended():
    known, file = text("- __Answer Q-1__: Yes\r\n"), text("- **Answer Q-1**: Yes\r\n")
    assert known.order.question(1).answer is None
    assert spelling.as_first_written(file, known).order.question(1).answer
