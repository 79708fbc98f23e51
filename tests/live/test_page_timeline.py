"""The HTML page's lanes and its strip of activity, in a real browser."""

import re

import pytest

from .support.browser import samples_in
from .support.waits import MS, life_of
from .test_html_page import open_page  # noqa: F401


def lane_of(page, name):
    (index,) = [index for index, (label, _) in enumerate(page.rows("lane-list")) if label.startswith(name)]
    return f"#lane-list-{index} canvas"


def tip_at(page, name, across):
    page.pointing_at(lane_of(page, name), across, 10).perform()
    return page.text("#tip")


def milliseconds_in(text):
    number, unit = re.search(r" for ([\d.,]+) (m?s)", text).groups()
    return float(number.replace(",", "")) * (1000 if unit == "s" else 1)


def middle_of(task, tree):
    return (task["start_ns"] + task["end_ns"]) / 2 / tree["elapsed_ns"]


def test_a_short_recording_shows_when_each_task_ran(recorder, basic, open_page):  # noqa: F811
    recorder.run("operf", "sh", "-c", f"sleep 0.4; {basic} 25; true")
    tree = recorder.report("--tree")
    sleep, work = tree.task(comm="sleep"), tree.task(comm="basic")
    page = open_page()
    # Both are within the first window of samples.
    assert page.colour_at("#activity-bars", middle_of(sleep, tree), 25) is None
    assert page.colour_at("#activity-bars", middle_of(work, tree), 33) is not None

    page.press("l")
    assert "--wall" in page.text("#legend") and "Critical path" not in page.text("#lane-list")
    assert milliseconds_in(tip_at(page, "basic", middle_of(work, tree))) == \
        pytest.approx(life_of(work) / MS, rel=0.01)
    assert tip_at(page, "basic", middle_of(sleep, tree)) == ""
    assert page.colour_at(lane_of(page, "basic"), middle_of(work, tree), 17) == page.colour("--running")

    width = page.one("#lane-axis").size["width"]
    page.pointing_at(lane_of(page, "sh"), work["start_ns"] / tree["elapsed_ns"] + 0.01, 10) \
        .click_and_hold().move_by_offset(width // 20, 0).release().perform()
    page.reopen()
    assert tip_at(page, "basic", 0.02).startswith(f"basic {work['tid']}")
    page.click("#reset-zoom")
    assert tip_at(page, "basic", 0.02) == ""

    page.one("#lane-list .rows .row:last-child .comm").click()
    assert samples_in(page.text("#totals")) == work["samples"]


@pytest.mark.root
@pytest.mark.sanitized
def test_lanes_have_states_and_the_critical_path(recorder, basic, open_page):  # noqa: F811
    recorder.run("operf", "--wall", "sh", "-c", f"{basic} 25 & sleep 0.6; wait; true")
    tree = recorder.report("--tree", "--critical-path")
    sleep = tree.task(comm="sleep")
    page = open_page()
    page.press("l")
    middle = middle_of(sleep, tree)
    tip = tip_at(page, "sleep", middle)
    assert re.search(r"blocked for .* \(sleep\), woken by a timer\n.*on the critical path", tip)
    assert milliseconds_in(tip) == pytest.approx(600, abs=15)
    assert page.colour_at(lane_of(page, "sleep"), middle, 10) == page.colour("--blocked")
    assert page.colour_at(lane_of(page, "sleep"), middle, 19) == page.colour("--path")
    assert "(child)" in tip_at(page, "sh", middle) and "critical path" not in page.text("#tip")
    assert page.colour_at(lane_of(page, "sh"), middle, 19) != page.colour("--path")

    page.one("#lane-list").send_keys("")
    shown = []
    for _ in range(len(tree["critical_path"]) + 1):
        shown += re.findall(r"^\S+ (\d+)\s+(\w+) for", page.text("#lane-status"))
        page.press("RIGHT")
    steps = [(str(step["tid"]), step["state"]) for step in tree["critical_path"]
             if step["end_ns"] - step["start_ns"] > 2000]
    rest = iter(shown)
    assert len(steps) > 2 and all(step in rest for step in steps)

    page = open_page(f"tid:{tree.task(comm='sh')['tid']}")
    page.press("l")
    assert tip_at(page, "Critical path", middle).startswith("Other tasks")
    assert '"sleep"' not in page.browser.page_source and "of sleep" not in page.browser.page_source
