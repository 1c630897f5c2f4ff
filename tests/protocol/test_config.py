import pytest

from ticketd.protocol import config


def parsed(team, machine=b""):
    return config.parse(config.values_of(team), config.values_of(machine), "en")


@pytest.mark.parametrize(
    "team, name, value, warnings",
    [
        (b"worker_question_timeout: 0", "timeout", 0, 0),
        (b"worker_question_timeout: 121", "timeout", 30, 1),
        (b"worker_question_timeout:", "timeout", 45, 0),
        (b"control-tower:\n  yolo-max-retries: 5", "max_retries", 5, 0),
        (b"\xef\xbb\xbflanguage: zh_TW\r\n", "language", "zh-TW", 0),
        (b"language: fr", "language", "en", 1),
        (b"project-prefix: cp-", "prefix", "CP", 0),
        (b"project-prefix: toolong", "prefix", "", 1),
        (b"lint_disable: [a-b, c]", "rules_off", ("a-b", "c"), 0),
        (b"lint_disable: a-b, c", "rules_off", ("a-b", "c"), 0),
    ],
)
def test_a_teams_value_over_the_machines(team, name, value, warnings):
    found = parsed(team, b"worker_question_timeout: 45")
    assert (getattr(found, name), len(found.warnings)) == (value, warnings)
