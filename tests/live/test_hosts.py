"""host: and --group-by=host, on a session made of several machines' streams."""

import json
import re
import subprocess

import pytest

from .support.exports import csv_rows, export, flame_boxes, pprof_labels
from .support.fleet import on_host
from .support.stacks import folded
from .support.stored import StoredRecording, at


@pytest.fixture
def three(shell, current):
    """Each host has a task 100. b has lost samples, and has run twice."""
    for number, (host, samples,
                 lost) in enumerate([("a", 10, 0), ("b", 20, 7), ("c\x1b[2J", 40, 0), ("b", 80, 0)], 1):
        recording = StoredRecording(current, at("2026-03-01 10:00") + number * 10**10, number, host,
                                    f"boot-{host}")
        recording.window(2, {"code": samples}, recording.task(f"job{number}", 100, end=2), lost)
        recording.finish()
    return shell


def test_host_chooses_recordings_with_their_accounts(three):
    assert [three.report(*words)["samples"] for words in (["host:b"], ["host:a,c*"], ["host-exclude:b"],
                                                          ["host:[ab]", "host-exclude:a"])] == [100, 50, 50,
                                                                                                100]
    assert (three.report("host:a")["lost"], three.report("host:b")["lost"]) == (0, 7)
    assert three.report("host:b", "time:..2026-03-01T10:00:30Z")["samples"] == 20
    assert [task["comm"] for task in three.report("--tree", "host:b")["tasks"]] == ["job2", "job4"]
    assert "The hosts are: a, b, c\\x1b[2J." in three.refusal("opreport", "host:d")


def test_hosts_run_side_by_side_and_their_losses_are_named(three):
    report = three.report()
    assert report["elapsed_ns"] == 4 * 10**9
    assert "these hosts lost samples: b (7)" in report.notices


def test_every_report_can_group_by_host(three):
    by_host = {"a": 10, "b": 100, "c\x1b[2J": 40}
    shown = {"a": 10, "b": 100, "c\\x1b[2J": 40}
    assert three.report("--group-by=host").samples_by("host") == by_host
    assert {row["host"]: int(row["samples"]) for row in csv_rows(three, "--group-by=host")} == shown
    assert {row["host"] for row in csv_rows(three, "--tree", "--group-by=host")} == set(shown)
    assert {box.name: box.samples for box in flame_boxes(export(three, "svg", "--group-by=host"))
            if box.depth == 1} == shown
    assert {stack[0] for stack in folded(three, "--group-by=host")} == set(shown)
    assert pprof_labels(three, export(three, "pprof", "host:a,b"))["host"] == {"a": 10, "b": 100}
    for report in ("-l", "--inclusive", "--call-tree", "--callgraph", "--tree", "--stats"):
        text = three.run("opreport", report, "--group-by=host").stdout
        assert "c\\x1b[2J" in text and "\x1b" not in text, report
    assert re.search(r"Host b\nSamples taken +107\n",
                     three.run("opreport", "--stats", "--group-by=host").stdout)


def test_a_trace_keeps_the_hosts_processes_apart(three):
    events = json.loads(export(three, "trace", "host:a,b").read_text())["traceEvents"]
    pids = {event["args"]["name"]: event["pid"] for event in events if event["name"] == "process_name"}
    assert set(pids) == {"job1 on a", "job2 on b", "job4 on b"} and len(set(pids.values())) == 3


def test_an_archive_of_one_host(three):
    three.run("oparchive", "-o", "archive", "host:b")
    report = three.report("archive:archive", "--group-by=host")
    assert report.samples_by("host") == {"b": 100} and set(report.warnings()) == {"lost-samples"}


@pytest.mark.root
def test_streams_of_two_hosts(shell, basic):
    with (shell.home / "both").open("wb") as both:
        for host, unit in (("one", 50), ("two", 100)):
            subprocess.run([*on_host(shell, host).wrapper, shell.bindir / "operf", "--stream=-", basic,
                            str(unit)],
                           stdout=both, cwd=shell.home, check=True)
    shell.run("opimport", "both")
    shell.report("-l", "-i", "hot*", "--group-by=host").assert_shares("host", {"one": 33, "two": 67},
                                                                      within=5)
