"""`ticketd/next` and fits, through the installed command."""

import shlex

import pytest

from tests.night import Agent, retries, until_parked, warnings
from tests.support import posix_only, until

pytestmark = [pytest.mark.slow, posix_only("the workers are shell scripts")]

NEXT = "ticketd/next"
LOG = 'echo "- $id" >> CHANGES; save'
KEEP_BOTH = "sed -i.old '/^[<=>]\\{7\\}/d' CHANGES; rm CHANGES.old; git commit -qam Fit"


def agent_that(repo, fits=f"{KEEP_BOTH}; finish", works=LOG):
    script = f'if [ "$TICKETD_FIT" = 1 ]; then\n{fits}\nelse\n{works}\nfinish\nfi'
    return Agent(repo, script)


def orders(repo, count):
    repo.write("CHANGES", "Changes\n")
    repo.commit()
    for _ in range(count):
        repo.new()


def results(repo):
    return [
        each["result"] for each in sorted(repo.json("status"), key=lambda e: e["id"])
    ]


def states(repo):
    return [each and each["state"] for each in results(repo)]


def changes(repo, branch=NEXT):
    return sorted(repo.git("show", f"{branch}:CHANGES").replace("- ", "").split()[1:])


def fit_events(repo, order_id="T0002"):
    return [each for each in repo.order(order_id).events if each.kind == "fit"]


def script(agent, text):
    """A check that notes each of its runs."""
    path = agent.notes / "check"
    path.write_text(f"echo >> {shlex.quote(str(agent.notes))}/checks\n{text}\n")
    return f"--check {shlex.quote(shlex.join(['sh', str(path)]))}"


def told(repo, service, words):
    return [each for each in service.heard(repo, 1) if words in each]


def checks(agent):
    return len((agent.notes / "checks").read_text())


def test_twelve_orders_end_on_one_green_branch(repo):
    repo.write("lib.sh", "greet() { echo hello; }\n")
    repo.write("colours", "red\n")
    repo.write("use-0.sh", "greet\n")
    orders(repo, 12)
    works = f"""case $id in
      T0003) echo red green > colours;;
      T0005) echo red blue > colours;;
      T0007) echo 'hail() {{ echo hello; }}' > lib.sh; echo hail > use-0.sh;;
      T0010) echo greet > use-10.sh;;
    esac; {LOG}"""
    fits = f"""
    git status > "$notes/$id.$try.status"
    grep -q '<<<' colours && echo red green blue > colours
    if grep -q 'greet.*not found' "$brief"; then echo hail > use-10.sh; fi
    {KEEP_BOTH}; finish"""
    agent = agent_that(repo, fits, works)
    check = script(agent, 'set -e; . ./lib.sh; for f in use-*.sh; do . "./$f"; done')
    code = repo.git("ls-tree", "-r", "--name-only", "main")

    agent.work(f"--jobs 3 {check}")

    ids = [f"T{number:04}" for number in range(1, 13)]
    assert changes(repo) == ids
    assert repo.git("show", f"{NEXT}:colours") == "red green blue"
    assert repo.git("show", f"{NEXT}:use-10.sh") == "hail"
    assert [(e["state"], e["in_next"]) for e in results(repo)] == [("ready", True)] * 12
    merges = repo.git("log", "--first-parent", "--format=%s", f"main..{NEXT}")
    assert sorted(line[6:11] for line in merges.splitlines()) == ids
    assert repo.git("ls-tree", "-r", "--name-only", "main") == code
    for order_id in ids:
        order = repo.order(order_id)
        assert changes(repo, f"work/{order_id}") == [order_id]
        statuses = [each.value for each in order.events if each.kind == "status"]
        assert statuses == ["IN_PROGRESS", "DONE"]
        assert (order.questions, order.report.number) == ((), 1)
    repo.run("lint")
    repo.run("audit")

    before = repo.git("rev-parse", NEXT), checks(agent), agent.starts
    repo.run("new Later")
    agent.work(f"{check} T0001")
    assert (repo.git("rev-parse", NEXT), checks(agent), agent.starts) == before


@pytest.mark.parametrize(
    ("first_try", "cause"),
    [
        ("git commit -qam Fit", "conflict markers are left in CHANGES"),
        (
            "sed -i.old '/^<<</d' CHANGES; rm CHANGES.old; git commit -qam Fit",
            "conflict markers are left in CHANGES",
        ),
        ("git merge --abort", "does not hold the commits of T0001"),
        ("git reset -q --hard MERGE_HEAD", "does not hold the commits of T0002"),
        (
            "o=$(git rev-parse MERGE_HEAD); git merge --abort; git merge -q -s ours $o",
            "it undoes the changes of T0001 to T0001.txt",
        ),
        ("git checkout --ours CHANGES; git commit -qam Fit", "dropping one side"),
    ],
)
def test_a_fit_that_loses_work_or_leaves_markers_is_sent_back(repo, first_try, cause):
    orders(repo, 2)
    again = "git reset -q --hard work/$id; git merge -q $(cat $notes/onto)"
    fits = f"""if [ $try = 2 ]; then git rev-parse MERGE_HEAD > $notes/onto; {first_try}
    else {again}; {KEEP_BOTH}; fi; finish"""
    agent = agent_that(repo, fits)
    agent.work("--jobs 1")
    [refused] = [each for each in fit_events(repo) if each.value == "refused"]
    assert cause in refused.text
    assert cause in agent.brief("T0002", 3)
    assert changes(repo) == ["T0001", "T0002"]
    assert not warnings(repo, "T0002")


def test_a_fit_that_fails_holds_up_only_its_dependants(repo, service):
    orders(repo, 3)
    repo.run("new Last --after T0002")
    retries(repo, 1)
    agent = agent_that(repo, "finish", f"case $id in T000[12]) {LOG};; *) save;; esac")
    agent.work("--jobs 1", code=5)
    assert states(repo) == ["ready", "clashing", "ready", "clashing"]
    assert "conflicts with T0001 in CHANGES" in results(repo)[1]["why"]
    assert [each["in_next"] for each in results(repo)] == [True, False, True, False]
    assert repo.order("T0002").status == "DONE"
    assert agent.starts.count("T0002") == 3
    agent.work(code=5)
    assert agent.starts.count("T0002") == 3
    [notice] = told(repo, service, "clashes with other work")
    assert "ticketd work T0002" in notice

    agent = agent_that(repo)
    agent.work("T0002")
    assert states(repo) == ["ready"] * 4


def test_a_fit_that_asks_gives_up_its_turn(repo):
    orders(repo, 3)
    fits = f"if [ $id.$try = T0002.2 ]; then ask; else {KEEP_BOTH}; finish; fi"
    agent = agent_that(repo, fits)
    night = agent.spawn("--jobs 1")
    until_parked(repo, "T0002")
    until(lambda: states(repo) == ["ready", "clashing", "ready"], 60)
    assert repo.order("T0002").status == "DONE"
    assert "Which?" in repo.run("inbox").out
    assert "parked" in repo.run("status").out
    repo.run("lint")
    repo.run("answer T0002 Q-1 A --by user")
    night.result()
    assert changes(repo) == ["T0001", "T0002", "T0003"]
    assert "This" in agent.brief("T0002", 3)


def test_an_order_that_is_reopened_leaves_with_all_its_lines(repo):
    orders(repo, 2)
    agent = agent_that(repo)
    agent.work("--jobs 1")
    assert "Did T0001" in agent.brief("T0002", 2)
    repo.run("reopen T0001 --by user", "Not so")
    agent.work("T0002")
    assert changes(repo) == ["T0002"]
    assert "T0001.txt" not in repo.git("ls-tree", "--name-only", NEXT)
    assert repo.git("rev-parse", "work/T0001") not in repo.git("rev-list", NEXT)


def test_a_colleagues_commit_on_the_base_is_fitted_to(repo):
    orders(repo, 1)
    agent = agent_that(repo)
    agent.work()
    repo.write("CHANGES", "Changes\n- Theirs\n")
    repo.commit()
    repo.write("CHANGES", "Not committed\n")
    agent.work()
    assert changes(repo) == ["T0001", "Theirs"]
    assert "conflicts with main in CHANGES" in agent.brief("T0001", 2)
    assert (repo.root / "CHANGES").read_text() == "Not committed\n"


def test_a_fit_below_settles_only_the_conflict_that_it_has_met(repo):
    repo.write("CHANGES", "Top\n1\n2\n3\nChanges\n")
    repo.commit()
    repo.new()
    repo.run("new Second --after T0001")
    repo.run("new Third --after T0002")
    works = f"[ $id != T0003 ] || sed -i s/Top/Head/ CHANGES; {LOG}"
    ours_first = "git show main:CHANGES > CHANGES; echo - T0001 >> CHANGES"
    agent = agent_that(repo, f"{ours_first}; git commit -qam Fit; finish", works)
    agent.work()
    repo.write("CHANGES", "Top\n1\n2\n3\nChanges\n- Theirs\n")
    repo.commit()
    agent.work()
    assert [bool(fit_events(repo, f"T000{n}")) for n in (1, 2, 3)] == [1, 0, 0]
    repo.git("branch", "-qD", NEXT)
    assert states(repo) == ["ready"] * 3
    repo.write("CHANGES", "Mine\n1\n2\n3\nChanges\n- Theirs\n")
    repo.commit()
    assert states(repo) == ["ready", "ready", "clashing"]


def test_a_red_base_is_blamed_on_no_order(repo, service):
    orders(repo, 2)
    agent = agent_that(repo, works="save")
    check = script(agent, "test ! -f broken")
    agent.work(check)
    green = repo.git("rev-parse", NEXT)
    repo.write("broken", "")
    repo.commit()
    night = agent.work(check, code=5)
    assert "main itself fails" in night.err and "pass together" not in night.out
    assert [each["in_next"] for each in results(repo)] == [False, False]
    assert len(told(repo, service, "cannot be stacked")) == 1
    assert repo.git("rev-parse", NEXT) == green
    assert fit_events(repo, "T0001") + fit_events(repo) == []


def test_the_digest_says_of_no_unchecked_combination_that_it_passes(repo):
    orders(repo, 3)
    agent = agent_that(repo, works="save")
    agent.work("--jobs 1 --check true")
    assert "3 results are ready, and pass together" in repo.run("digest").out
    repo.write("later", "")
    repo.commit()
    assert "3 results are ready. " in repo.run("digest").out
    assert "3 results are ready. " in agent.work().out  # They are only merged.
    assert "3 results are ready, and pass together" in agent.work("--check true").out
    repo.edit("status: DONE", "status: ABANDONED", "T0003")
    repo.commit()
    assert "2 results are ready. " in repo.run("digest").out


def test_the_repositorys_merge_attributes_apply(repo):
    repo.write(".gitattributes", "CHANGES merge=union\n")
    orders(repo, 2)
    agent = agent_that(repo)
    agent.work()
    assert changes(repo) == sorted(agent.starts) == ["T0001", "T0002"]


def test_no_next_keeps_no_branch(repo):
    orders(repo, 2)
    agent_that(repo).work("--no-next")
    assert not repo.git("branch", "--list", NEXT)
    assert states(repo) == ["ready", "ready"]


def test_it_is_not_moved_under_a_checkout(repo, tmp_path):
    orders(repo, 2)
    agent = agent_that(repo, works="save")
    agent.work("T0001")
    before = repo.git("rev-parse", NEXT)
    repo.git("worktree", "add", "-q", str(tmp_path / "look"), NEXT)
    assert "is checked out" in agent.work().err
    assert repo.git("rev-parse", NEXT) == before


def test_a_night_that_is_killed_in_a_fit_goes_on(repo):
    orders(repo, 2)
    fits = f"""echo $$ > $notes/$id.pid; until [ -f $notes/go ]; do sleep 0.1; done
    {KEEP_BOTH}; finish"""
    agent = agent_that(repo, fits)
    night = agent.spawn("--jobs 1")
    agent.hanging("T0002")
    night.process.kill()
    night.process.wait()
    assert states(repo) == ["ready", "clashing"]
    (agent.notes / "go").touch()
    agent.work()
    assert changes(repo) == ["T0001", "T0002"]
    assert agent.starts == ["T0001", "T0002", "T0002"]
    assert repo.git("rev-list", "--first-parent", "--count", f"main..{NEXT}") == "2"


def test_it_follows_git_and_the_orders_and_no_record_of_a_merge(repo):
    orders(repo, 3)
    agent = agent_that(repo, works="save")
    agent.work()
    repo.git("branch", "-D", NEXT)
    assert [each["in_next"] for each in results(repo)] == [False] * 3
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    repo.edit("status: DONE", "status: ABANDONED", "T0002")
    repo.commit()
    agent.work()
    assert repo.git("diff", "--name-only", f"main...{NEXT}") == "T0003.txt"
    assert sorted(agent.starts) == ["T0001", "T0002", "T0003"]
    assert states(repo) == ["landed", None, "ready"]
