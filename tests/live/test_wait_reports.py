"""Elapsed time in every recording, and waits in every report."""

import itertools
import json
import re
import shlex

import pytest

from .support.stacks import folded, through
from .support.terminal import on_terminal
from .support.tree import tasks_of
from .support.waits import MS, life_of, path_of, wait_in
from .test_waits import waits  # noqa: F401


@pytest.fixture
def recorded(shell, copy_recording, waits):  # noqa: F811
    copy_recording("--wall", waits, 10)
    return shell


@pytest.mark.root
def test_reports_of_waits_fit_a_terminal(recorded):
    for report in ("--waits", "--critical-path", "--tree"):
        text = on_terminal(recorded, "opreport", report, columns=80)
        assert re.match(r"\S*waits: \d+ samples, .* elapsed", text)
        assert max(map(len, text.splitlines()[:None if report == "--waits" else 3])) <= 80, text


def test_a_program_that_mostly_waited_is_said_to_have(recorder, basic):
    closing = recorder.run("operf", "sh", "-c", f"sleep 0.8; {basic} 20; true").stderr
    assert re.search(r"mostly waited.*--wall", closing)
    assert re.search(r"; [\d.]+ m?s elapsed, 0\.\d\d CPUs busy; stored in", closing)
    tree = recorder.report("--tree")
    command, sleep, work = tree["tasks"]
    assert command["start_ns"] == 0 < sleep["start_ns"] < sleep["end_ns"] \
        < work["start_ns"] < command["end_ns"]
    assert 800 * MS < life_of(sleep) < command["end_ns"] <= tree["elapsed_ns"]
    assert tree["mostly_waited"] and tree["cpus_busy"] == pytest.approx(tree["cpu_ns"] / tree["elapsed_ns"])
    assert "running_ns" not in command
    assert f"{sleep['end_ns'] / 1e9:.3f}" in recorder.run("opreport", "--tree").stdout
    for report in (["--stats"], ["--diff", "current", "current"], ["--format=html"]):
        assert re.search(r"CPUs busy.*mostly waited.*--wall", recorder.run("opreport", *report).stdout)

    for report in ("--waits", "--critical-path", "--latency", "event:wall"):
        assert "operf --wall" in recorder.refusal("opreport", report)
    slices = json.loads(recorder.run("opreport", "--format=trace").stdout)["traceEvents"]
    assert [event["name"] for event in slices if event["ph"] == "X"] == ["sh", "sleep", "basic"]


@pytest.mark.root
@pytest.mark.sanitized
@pytest.mark.parametrize("report", [
    ["-l"], ["-c"], ["--bottom-up"], ["--format=csv", "-l"], ["--xml"], ["--format=callgrind"],
    ["--format=html"],
    ["--format=svg"], ["--format=speedscope"], ["--call-tree"], ["--inclusive"]], ids=" ".join)
def test_every_report_takes_them(recorded, report):
    output = recorded.run("opreport", *report, "event:blocked", "comm:subject").stdout
    assert "take_nap" in output and "never_woken" not in output and "__schedule" not in output


@pytest.mark.root
def test_a_wait_belongs_to_the_function_and_line_that_asked_for_it(recorded, workloads):
    report = recorded.report("-l", "-d", "-g", "event:blocked", "comm:subject")
    assert report.shares("symbol").most_common(1)[0][0] == "take_nap"
    assert report.shares("line").most_common(1)[0][0] == workloads.line_of("waits.c", "usleep(30000)")
    tree = recorded.report("--bottom-up", "event:blocked")["call_tree"]
    assert {node["symbol"] for node in tree if node["parent"] is None} >= {"take_nap", "take_lock"}
    annotated = recorded.run("opannotate", "--source", "event:blocked", "comm:subject").stdout
    assert re.search(r"^ +[23]\d\d [\d.]+ :    usleep\(30000\);", annotated, re.MULTILINE)


@pytest.mark.root
def test_formats_that_have_only_counts_show_waits_in_proportion(recorded):
    stacks = folded(recorded, "event:wall", "comm:subject")
    assert stacks.total() * MS == pytest.approx(
        life_of(recorded.report("--tree").task(comm="subject")), rel=0.1)
    assert through(stacks, "take_nap") >= 295


@pytest.mark.root
@pytest.mark.sanitized
def test_a_trace_has_each_tasks_whole_life_without_overlaps(recorded):
    events = json.loads(recorded.run("opreport", "--format=trace").stdout)["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    tree = recorded.report("--tree")
    for task in tasks_of(tree):
        # A task tells its parent of its exit before its last switch, which may then follow the recording.
        task["end_ns"] = min(task["end_ns"], tree["elapsed_ns"])
        assert names[task["tid"]] == task["comm"]
        states = [event for event in events
                  if event["tid"] == task["tid"] and event["cat"] in ("running", "runnable", "blocked")]
        assert all(one["ts"] + one["dur"] == other["ts"] for one, other in itertools.pairwise(states))
        assert sum(event["dur"] for event in states) == pytest.approx(life_of(task) / 1000, abs=2)
        blocked = sum(event["dur"] for event in states if event["cat"] == "blocked")
        assert blocked == pytest.approx(task["blocked_ns"] / 1000, rel=0.03)
    assert len([event for event in events if event["name"] == "blocked in take_nap"]) == 10
    assert len([event for event in events if event["name"] == "blocked in never_woken"]) == 1
    assert any((event["cat"], event["name"]) == ("function", "compute") for event in events)
    starts, ends = ([event["id"] for event in events if event["ph"] == phase] for phase in "sf")
    assert starts == ends and len(starts) > 10


@pytest.mark.root
def test_a_diff_finds_a_wait_that_has_gone(shell):
    for seconds in (0.9, 0.3):
        shell.run("operf", "--wall", "sleep", seconds)
    diff = json.loads(
        shell.run("opreport", "--diff", "previous", "current", "event:wall", "--format=json").stdout)
    assert diff["total"]["verdict"] == diff["rows"][0]["verdict"] == "shrank"
    assert diff["rows"][0]["change"] == pytest.approx(-600 * MS, rel=0.1)
    assert diff["old"]["elapsed_ns"] > diff["new"]["elapsed_ns"]


@pytest.mark.root
def test_streams_and_archives_carry_them(shell, waits):  # noqa: F811
    shell.run("operf", "--wall", "--stream=stream", waits, 3)
    shell.run("opimport", "--session-dir=oprofile_data", "--name=current", "stream")
    original = shell.report("--waits")
    assert wait_in(original, "take_lock", "lock")["wakers"][0]["symbol"] == "release_lock"
    steps = path_of(shell)
    shell.run("oparchive", "-o", "archive")
    assert shell.report("--waits", "archive:archive")["waits"] == original["waits"]
    assert path_of(shell, "archive:archive") == steps


@pytest.mark.root
def test_an_archive_of_one_program_has_nothing_of_the_others(shell, waits):  # noqa: F811
    shell.run("operf", "--wall", "--cmdline", "sh", "-c", f"sleep 0.1234; {waits} 2; true")
    for name, selector in (("by_image", waits), ("by_comm", "comm:subject")):
        shell.run("oparchive", "--cmdline", "-o", name, selector)
        assert not list((shell.home / name).rglob("sleep"))
        assert "0.1234" not in shell.run(
            "opreport", "--tree", "--cmdline", "--format=json", f"archive:{name}").stdout
        assert "subject" in {step["comm"] for step in path_of(shell, f"archive:{name}")}
    assert "0.1234" in shell.run("opreport", "--tree", "--cmdline", "--format=json").stdout


@pytest.mark.root
def test_a_selector_does_not_make_a_thread_idle(recorded):
    sleeps = [[wait["idle"] for wait in recorded.report("--waits", *selector)["waits"]
               if (wait["comm"], wait["reason"]) == ("holder", "sleep")]
              for selector in ([], ["comm:holder"])]
    assert sleeps[0] == sleeps[1] and False in sleeps[0]


@pytest.mark.root
def test_a_wait_is_annotated_at_its_call(recorded):
    for event in ("event:blocked", "event:wall"):
        result = recorded.run("opannotate", "--assembly", event, "-i", "take_nap")
        assert ".byte" not in result.stdout + result.stderr
        assert re.search(r"^ *\d+ +[\d.]+ +:.*call +.*sleep", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.root
def test_an_event_that_a_report_cannot_show_is_refused(recorded):
    assert "event:blocked" in recorded.refusal("opreport", "--waits", "event:cpu-clock")
    assert "--critical-path" in recorded.refusal("opreport", "--latency", "event:blocked")


@pytest.mark.root
def test_totals_say_whether_they_are_of_all_tasks(recorded):
    assert "Over all tasks" in recorded.run("opreport", "--waits").stdout
    assert "Over the selected tasks" in recorded.run("opreport", "--waits", "comm:subject").stdout


@pytest.mark.root
def test_the_advice_on_waits_can_be_typed_as_it_is(recorder):
    notices = recorder.run("operf", "--wall", "--session-dir=else where", "/bin/sleep", 0.5).stderr
    command = re.search(r"'(opreport --waits.*)' shows why", notices)[1]
    assert "sleep" in recorder.run(*shlex.split(command)).stdout
