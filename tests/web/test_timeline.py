"""The timeline says what the log says."""

from contextlib import suppress
from datetime import timedelta

import psutil
import pytest
from playwright.sync_api import expect

from tests.night import Agent, until_parked
from tests.reliability import night_timeline
from tests.support import Clock, posix_only
from ticketd.ops import orders
from ticketd.ops.reading.listing import Catalog
from ticketd.web.views import timeline
from ticketd.web.views.scene import Scene


def drawn(home, since):
    scene = Scene(home, Catalog(home))
    return timeline.blocks(scene, scene.digest(since))[0]


def test_the_mornings_first_action_does_not_squeeze_the_night(repo):
    clock = Clock("2026-03-02T22:00:00+08:00")
    evening = clock()
    orders.start(repo.home(clock), "T0001")
    clock.advance(hours=1)
    orders.finish(repo.home(clock), "T0001", report="Done")
    clock.advance(hours=9)
    orders.start(repo.home(clock), repo.new())
    clock.advance(minutes=1)
    chart = drawn(repo.home(clock), evening)
    morning, night = (lane.bars[0] for lane in chart.lanes)
    assert night.width > 85 and morning.left + morning.width == pytest.approx(100)
    assert chart.folds == ((night.width, round(morning.left - night.width, 2)),)


@pytest.mark.own_daemon
@pytest.mark.slow
@posix_only("the worker is a shell script")
def test_it_follows_an_answer_a_running_worker_and_its_death(repo, visit):
    repo.new()
    agent = Agent(repo, "case $id.$try in T0001.1) ask;; *) hang;; esac")
    work = agent.spawn("--jobs 1")
    until_parked(repo)
    worker = psutil.Process(agent.hanging("T0002"))
    page = visit("digest")
    asking, running = (page.locator(".lane", has_text=f"T000{n}") for n in (1, 2))
    expect(asking.locator(".state")).to_have_text("Waiting for an answer")
    label, bars = (asking.locator(it).bounding_box() for it in (".tag", "svg"))
    assert label["x"] + label["width"] + 8 <= bars["x"]
    repo.answer()
    expect(asking.locator(".state")).to_have_text("Queued")
    asking.locator("summary").click()
    expect(asking.locator("li").last).to_contain_text("Parked")
    expect(asking.locator("li").last).not_to_contain_text("now")
    expect(running.locator("line.now")).to_have_count(1)
    bar = running.locator("[data-bar]")
    for _ in range(2):  # With no news at all.
        expect(bar).not_to_have_attribute("width", bar.get_attribute("width"))
    bar.hover()
    expect(bar.locator("title")).to_contain_text("– now Running")

    work.process.kill()
    work.process.wait()
    guardians = [
        e for e in worker.parents() if "ticketd.guardian.process" in e.cmdline()
    ]
    for process in (*guardians, worker):  # As a reboot does.
        with suppress(psutil.NoSuchProcess):
            process.kill()
    expect(running.locator(".state")).to_have_text("Worker exited")
    agent.does("save; finish")
    agent.work("--jobs 2")
    lanes = drawn(repo.home(), repo.home().now() - timedelta(hours=1)).lanes
    [bars] = [lane.bars for lane in lanes if lane.order.id == "T0002"]
    assert [each.span.state for each in bars] == ["running", "exited", "running"]
    assert bars[1].span.end - bars[1].span.start > timedelta(seconds=2)
    assert list(night_timeline.faults(repo)) == []
