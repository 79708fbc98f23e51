"""opreport --diff, and sums of sessions from several hosts."""

import json
import os
import shutil
from xml.etree import ElementTree

import pytest

from .support.browser import Page

ODD_NAME = "=odd<i>;,'&name"


def record(shell, folder, *command):
    (shell.home / folder).mkdir()
    shell.run("operf", f"--session-dir={folder}", *command)


def diff(shell, *arguments, status=0):
    return json.loads(shell.run("opreport", "--format=json", "--diff", *arguments, status=status).stdout)


def flagged(report):
    """Of the workload's own functions. Its time in the kernel depends on the machine's load."""
    return {row["symbol"]: row["verdict"] for row in report["rows"]
            if row["significant"] and row["image"] != "kallsyms"}


@pytest.fixture(scope="module")
def faster(workloads):
    program = workloads.build("two_speeds.c", "-DFASTER")
    return shutil.copy(program, program.with_name("renamed"))


@pytest.fixture
def two_builds(recorder, shared_recordings, workloads, faster, scale):
    """The session directories `old` and `new`, of programs with different names, at different rates."""
    slower = workloads.build("two_speeds.c")
    for folder, command in (("old", [slower]), ("new", ["--frequency=2500", faster])):
        shutil.copytree(shared_recordings("-g", *command, max(300, 100 * scale)), recorder.home / folder)
    return recorder


@pytest.mark.sanitized
def test_only_real_changes_are_flagged(two_builds):
    report = diff(two_builds, "old", "new", "--fail-above=1")
    assert flagged(report) == {"changed": "shrank", "dropped": "shrank"}
    rows = {row["symbol"]: row for row in report["rows"]}
    assert rows["changed"]["change_percent"] == pytest.approx(-75, abs=5)
    assert rows["same"]["change_percent"] == pytest.approx(0, abs=15)
    assert sum(row["change"] for row in report["rows"]) == pytest.approx(report["total"]["change"])

    # The other way, changed() grows by 3 units and dropped() by 1, of a total of 3.
    report = diff(two_builds, "new/samples/current", "old", "--fail-above=60", status=3)
    assert [row["symbol"] for row in report["rows"] if row["exceeds_limit"]] == ["changed"]
    diff(two_builds, "new", "old", "--fail-above=150")


def test_two_runs_of_one_program_flag_nothing(recorder, basic, unit):
    for _ in range(2):
        recorder.run("operf", basic, unit)
    report = diff(recorder, "previous", "current")
    assert {"hot75", "hot25"} <= {row["symbol"] for row in report["rows"]}
    assert flagged(report) == {}


def test_a_slowdown_all_over_fails_the_gate(recorder, workloads):
    for unit in (400, 540):
        recorder.run("operf", workloads.build("spread.c"), unit)
    report = diff(recorder, "previous", "current", "--fail-above=2", status=3)
    assert report["total"]["exceeds_limit"] and flagged(report) == {}
    assert 10 < report["smallest_change_percent"] < 35 and not report["noise_measured"]
    diff(recorder, "current", "previous", "--fail-above=2")


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_a_renamed_function_passes_the_gate(recorder, workloads, options):
    for flags in ([], ["-Dchanged=renamed"]):
        recorder.run("operf", *options, workloads.build("two_speeds.c", *flags), 50)
    report = diff(recorder, "previous", "current", "--fail-above=2")
    assert flagged(report) == {"changed": "shrank", "renamed": "grew"}
    inclusive = {row["symbol"]: row["verdict"] for row in report["inclusive_rows"]}
    assert inclusive.get("main") == ("within-noise" if options else None)


def test_repeated_runs_show_what_one_run_cannot(recorder, basic):
    recorder.run("operf", "--repeat=5", basic, 25)
    recorder.run("operf", "--repeat=4", basic, 31)
    report = diff(recorder, "previous", "current", "--fail-above=2", status=3)
    assert (report["old"]["runs"], report["new"]["runs"], report["noise_measured"]) == (5, 4, True)
    assert report["total"]["change_percent"] == pytest.approx(24, abs=8)


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_a_stripped_build_gets_no_verdicts(recorder, workloads, options):
    for flags in (["-s"], []):
        program = shutil.copy(workloads.build("two_speeds.c", *flags), recorder.home / "program")
        recorder.run("operf", *options, program, 30)
    report = diff(recorder, "previous", "current", "--fail-above=2")
    rows = report["rows"] + report["inclusive_rows"]
    assert {row["verdict"] for row in rows if row["image"] == str(program)} == {"unmeasured"}
    assert "names-on-one-side" in [warning["code"] for warning in report["warnings"]]


def test_the_flame_graph_shows_what_shrank_and_what_vanished(two_builds, browser):
    two_builds.run("opreport", "--diff", "old", "new", "--format=svg", "-o", "diff.svg")
    boxes = {}
    for box in Page(browser, two_builds.home / "diff.svg").all(".box"):
        title, rect = (box.find_element("css selector", tag) for tag in ("title", "rect"))
        name = title.get_property("textContent").split("\n")[0]
        red, _, blue = bytes.fromhex(rect.get_attribute("fill")[1:])
        boxes[name.split()[0]] = (name, float(rect.get_attribute("width")), blue - red > 50)
    assert [boxes[name][::2] for name in ("dropped", "same")] == [("dropped (gone)", True), ("same", False)]
    assert boxes["changed"][2]
    assert [7 * boxes[name][1] / boxes["main"][1] for name in ("changed", "same", "dropped")] == \
        pytest.approx([4, 2, 1], abs=0.4)


def test_odd_names_stay_text(recorder, workloads):
    program = shutil.copy(workloads.build("odd_names.c"), recorder.home / "<\x1b[31m\n]]>")
    old, new = "a,<b>\x1b", 'new"\n'
    record(recorder, old, program, 2)
    record(recorder, new, program, 20)
    report = diff(recorder, old, new)
    assert (report["old"]["name"], report["new"]["name"], flagged(report)) == (old, new, {ODD_NAME: "grew"})
    text = recorder.run("opreport", "--diff", old, new, "--fail-above=1", status=3)
    assert ODD_NAME in text.stdout and "<\\x1b[31m\\x0a]]>" in text.stdout
    assert "\x1b" not in text.stdout + text.stderr
    picture = ElementTree.fromstring(recorder.run("opreport", "--diff", old, new, "--format=svg").stdout)
    assert any(title.text.startswith(ODD_NAME) for title in picture.iterfind(".//{*}title"))


@pytest.mark.sanitized
def test_sessions_of_two_hosts_are_summed_by_the_content_of_their_images(recorder, workloads):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    first, second = (workloads.build("rebuilt.c", f"-DVERSION={version}") for version in (1, 2))
    here, there = recorder.home / "here", recorder.home / "there"
    elsewhere = recorder.through("unshare", "--uts", "sh", "-c", 'hostname elsewhere && exec "$@"', "sh")
    record(recorder, "a", shutil.copy(first, here), 100)
    record(elsewhere, "b", shutil.copy(first, there), 100)
    record(elsewhere, "c", shutil.copy(second, here), 100)

    def own_rows(*words):
        report = recorder.report("-l", "-i", "v?_hot", *words)
        return [(row["application"], row["image"], row["symbol"], row["samples"]) for row in report.rows]

    a, b, c = (own_rows(f"session:./{name}")[0][3] for name in "abc")
    joined = (str(here), str(here), "v1_hot", a + b)
    assert own_rows("session:./a,./b,./c") == [joined, (str(here), str(here), "v2_hot", c)]
    assert own_rows("session:./a,./b", there) == [joined]
    report = recorder.report("session:./a,./b,./c")
    hosts = [recording["host"] for recording in report["recordings"]]
    assert hosts == [os.uname().nodename, "elsewhere", "elsewhere"]
    assert len({row["image_id"] for row in report.rows if row["image"] == str(here)}) == 2
