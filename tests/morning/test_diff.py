from tests.results import done


def test_it_is_the_own_change_with_the_users_colours_even_after_landing(repo):
    done(repo, {"a": "first\n"})
    done(repo, {"b": "second\n"}, after=["T0001"])
    shown = repo.run("diff T0002", env={"TICKETD_ROLE": "worker"}).out
    assert "+second" in shown
    assert "first" not in shown and "workorders" not in shown
    assert "1 file changed" in repo.run("diff T0002 --stat").out
    repo.git("config", "color.ui", "always")
    assert "\x1b[32m" in repo.run("diff T0002").out
    repo.run("land --squash")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert repo.json("diff T0002")["diff"].endswith("@@ -0,0 +1 @@\n+second\n")


def test_it_says_why_there_is_nothing_to_show(repo):
    done(repo, {"a": "first\n"})
    repo.new()
    assert "has no fit" in repo.run("diff T0001 --fit", code=3).err
    assert "has no branch" in repo.run("diff T0002", code=3).err
