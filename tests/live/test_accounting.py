"""Sampling is fair to short and to rhythmic work, and the samples are held against the CPU time charged."""

import math
import os
import re
import signal
import subprocess

import pytest

from .support.recording import CLOCK, record_with_operf
from .support.report import assert_near, weight_of
from .support.shell import ON_ONE_CPU, finish, go_on_until_ready
from .support.tree import Family, line_with, tree_lines

PHASES = ["phase0", "phase1", "phase2", "phase3"]


def accounting_of(report):
    """Checked for adding up."""
    accounting = report["accounting"]
    assert accounting["taken"] == accounting["stored"] + accounting["lost"]
    assert (accounting["stored"], accounting["lost"]) == (report["samples"], report["lost"])
    for group in ("lost", "throttled", "unattributed"):
        assert accounting[group] == sum(count for reason, count in accounting["reasons"].items()
                                        if reason.startswith(f"{group}."))
    return accounting


@pytest.mark.alone  # Load, and other recorders' hooks, change the cost of a process.
@pytest.mark.root
def test_thousands_of_short_processes_are_all_there_and_all_paid_for(shell, workloads, scale):
    program, count = workloads.build("many_procs.c"), 5000 * scale
    true_ms = float(shell.run("operf", CLOCK, program, count).stdout)
    tree = shell.report("--tree")
    root, *children = tree["tasks"]
    assert len(children) == count
    assert {(task["creator"], task["kind"], task["exit_status"], task["inferred"]) for task in children} == {
        (root["id"], "fork", 0, False)}
    assert weight_of(tree.rows) / 1e6 == pytest.approx(true_ms, rel=0.05)
    assert tree.warnings() == {}

    # Many of these samples are stamped after their task's exit.
    assert root["subtree_samples"] >= 0.99 * tree["samples"]
    assert accounting_of(tree)["explained_percent"] == pytest.approx(100, abs=5)
    assert [line.name for line in tree_lines(shell.run)][1:] == [f"many_procs x {count}: {program} child"]


def test_every_report_warns_that_per_task_events_missed_short_processes(unprivileged_recorder, workloads):
    user = unprivileged_recorder
    notices = user.run("operf", "sh", "-c", f"{workloads.build('many_procs.c')} 1500; "
                       f"{workloads.build('basic.c')} 10").stderr
    assert "per task" in notices
    report = user.report()
    assert accounting_of(report)["explained_percent"] < 50
    message = report.warnings()["low-coverage"]
    assert "period" in message and "root" in message
    assert message in notices
    for command in ("opreport", "opreport -l", "opreport --tree", "opreport --stats", "opannotate --source"):
        result = user.run(*command.split())
        assert message in result.stderr and message not in result.stdout


@pytest.mark.alone  # Its 2,000 threads starve other tests.
@pytest.mark.root
def test_short_threads_get_their_share(shell, workloads):
    program = workloads.build("many_threads.c")
    family = Family(record_with_operf(shell, True, program), program)
    assert len(family.tasks) == 2001
    assert_near(family.shares_among("tiny_work", "long_work"), {"tiny_work": 50, "long_work": 50}, within=5)
    assert line_with(tree_lines(shell.run, "--group-by=thread"), " x ").name == "many_threads x 2000"


@pytest.mark.alone  # Being preempted would break the rhythm for it.
def test_sampling_does_not_lock_on_to_a_rhythm(record, workloads, unit):
    program = workloads.build("aliasing.c")
    family = Family(record(program, 1.5 * unit), program)
    assert_near(family.shares_among(*PHASES), dict.fromkeys(PHASES, 25), within=7)
    assert weight_of(family.report.rows) / 1e6 == pytest.approx(6 * unit, rel=0.1)


def test_per_task_events_keep_one_period_that_is_not_round(unprivileged_recorder, basic):
    unprivileged_recorder.run("operf", "-e", "cpu-clock", basic, 100)
    (period,) = {row["weight"] / row["samples"] for row in unprivileged_recorder.report("-l", "-d").rows}
    assert period == pytest.approx(1e6, rel=0.05) and period % 1000 != 0


def test_per_cpu_periods_vary_and_each_sample_weighs_its_own(cgroup, shell, basic, unit):
    cgroup.enter(shell).run("operf", "-e", "cpu-clock", basic, unit)
    report = shell.report("-l", "-d")
    periods = {row["weight"] / row["samples"] for row in report.rows}
    assert len(periods) > 1 and min(periods) > 0.95e6
    # Only the first sample after a redraw, one in a hundred at most, weighs half a period more.
    excesses = [row["weight"] - 1.05e6 * row["samples"] for row in report.rows]
    assert sum(math.ceil(excess / 0.525e6) for excess in excesses if excess > 0) <= report["samples"] / 100
    assert weight_of(report.rows) == pytest.approx(report["cpu_ns"], rel=0.05)


def test_the_closing_line_and_the_stats_give_the_same_figures(user, basic, unit):
    closing_line = user.run("operf", CLOCK, basic, unit).stderr.splitlines()[-1]
    report = user.report()
    accounting = accounting_of(report)
    assert report.warnings() == {}
    assert accounting["charged_ns"] == pytest.approx(4e6 * unit, rel=0.05)
    assert accounting["explained_ns"] == pytest.approx(weight_of(report.rows), rel=0.01)
    assert accounting["explained_percent"] == pytest.approx(100, abs=8)
    for text in (closing_line, user.run("opreport", "--stats").stdout):
        assert re.search(rf"\b{accounting['taken']}\b", text)
        assert all(word in text.lower() for word in ("lost", "throttled", "unattributed"))
        percent = float(re.search(r"([\d.]+)%", text)[1])
        assert percent == pytest.approx(accounting["explained_percent"], abs=1)
    assert user.report("-l", "-i", "hot25")["accounting"] == accounting


def test_lost_samples_are_counted_by_reason(user, basic):
    """The recorder is stopped while the program takes more samples than its ring holds."""
    script = f"echo ready; read go; env -i {basic} 500; echo ready"
    options = ["-e", "cpu-clock", "--frequency=20000"]
    with user.start_waiting("operf", *options, *ON_ONE_CPU, "sh", "-c", script) as operf:
        os.kill(operf.pid, signal.SIGSTOP)
        go_on_until_ready(operf)
        os.kill(operf.pid, signal.SIGCONT)
        notices = finish(operf).stderr
    report = user.report()
    accounting = accounting_of(report)
    assert accounting["taken"] == pytest.approx(40000, rel=0.2)
    assert accounting["lost"] > 0.1 * accounting["taken"]
    assert re.search(rf"\b{accounting['lost']}\b", notices)
    assert str(max(accounting["reasons"].values())) in user.run("opreport", "--stats").stdout
    assert "lost" in report.warnings()["low-coverage"]


@pytest.mark.alone  # The kernel splits user from system time by its ticks, which is noisy on a shared CPU.
@pytest.mark.parametrize("fixture, event, units_sampled", [
    ("unprivileged_recorder", "cpu-clock", 1),
    pytest.param("shell", "cpu-clock:1000000:0:0:1", 1, marks=pytest.mark.root),
    pytest.param("shell", "cpu-clock:1000000:0:1:0", 3, marks=pytest.mark.root),
], ids=["unprivileged", "user-space-only", "kernel-only"])
def test_only_the_time_that_was_sampled_counts(request, workloads, unit, fixture, event, units_sampled):
    shell = request.getfixturevalue(fixture)
    shell.run("operf", "-e", event, workloads.build("in_kernel.c"), 1.5 * unit)
    report = shell.report()
    assert report.warnings() == {}
    assert accounting_of(report)["charged_ns"] == pytest.approx(units_sampled * 1.5e6 * unit, rel=0.15)


@pytest.mark.parametrize("command", ["true", "sleep 0.3", "sh -c ls;ls;ls;ls;ls"])
def test_a_short_run_is_not_judged(user, command):
    user.run("operf", *command.split())
    assert "low-coverage" not in user.report().warnings()


def test_an_event_that_is_not_time_is_not_judged(user, basic, unit):
    user.run("operf", "-e", "page-faults:10", basic, unit)
    report = user.report()
    assert accounting_of(report)["explained_percent"] is None
    assert report.warnings() == {}


def test_the_daemon_is_not_charged_for_time_when_it_was_stopped(cgroup, daemon, basic, unit):
    inside = cgroup.enter(daemon.shell)
    inside.run(basic, unit / 4)
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    inside.run(basic, unit / 2)
    daemon.control("--stop")
    inside.run(basic, unit / 4)
    daemon.control("--start")
    inside.run(basic, unit / 4)
    daemon.control("--shutdown")
    report = daemon.report()
    assert accounting_of(report)["charged_ns"] == pytest.approx(3e6 * unit, rel=0.08)
    assert report.warnings() == {}


@pytest.mark.alone  # It judges all the machine's time.
def test_a_recording_of_the_machine_explains_its_time(daemon, basic, unit):
    daemon.record(basic, unit)
    report = daemon.report()
    assert accounting_of(report)["explained_percent"] == pytest.approx(100, abs=10)
    assert "low-coverage" not in report.warnings()


@pytest.mark.alone
@pytest.mark.root
def test_nothing_is_lost_among_thousands_of_runnable_threads(shell, workloads):
    if subprocess.run(["chrt", "--rr", "1", "true"], check=False).returncode != 0:
        pytest.skip("needs the right to a real-time priority")
    shell.run("operf", "-g", CLOCK, workloads.build("crowd.c"), 2000, 8000)
    report = shell.report("-l")
    accounting = accounting_of(report)
    assert accounting["lost"] == 0 and "truncated.shortened" not in report["recordings"][0]["counters"]
    assert accounting["explained_percent"] == pytest.approx(100, abs=5)
    assert weight_of(row for row in report.rows if row["symbol"] == "jostle") > 6e9
