import pytest

from ticketd.ops import page
from ticketd.store.settings import Settings


@pytest.mark.parametrize(
    ("name", "default"),
    [("web", "true"), ("webPort", "0"), ("runHooks", "false"), ("tcp", "false")],
)
def test_a_bad_value_is_warned_of_with_its_default(name, default):
    [warning] = Settings(((name.lower(), "maybe"),)).warnings
    assert warning.endswith(
        f"Using {default}. Run: git config ticketd.{name} {default}"
    )


def test_bad_values_stop_neither_a_write_nor_the_page(repo):
    repo.config(web="maybe", webPort="70000", runHooks="maybe")
    repo.new()
    assert sum("must be" in warning for warning in repo.ask().warnings) == 3
    assert page.site(repo.home()).port is None
