"""An answer goes from the command to the file and on to the worker, unchanged."""

CODE = "    if late:\n        retry('<3>')\n\n```sh\nmake test\n```"


def test_lines_and_a_word_that_looks_like_a_placeholder(repo):
    repo.ask(repo.new(), [{"question": "How?"}, {"question": "Which state?"}])
    repo.run("answer T0001 Q-1 --by user", f"\r\n{CODE}\n".replace("\n", "\r\n"))
    repo.run("answer T0001 Q-2 --by user", "pending\n")
    questions = repo.json("wait T0001 --for 0")["questions"]
    assert [each["answer"]["text"] for each in questions] == [CODE, "pending"]
    assert all(each.delivered for each in repo.order().questions)
    assert repo.text().count("  >         retry('<3>')\n") == 2
    repo.run("lint")
    repo.run("audit")
