"""Turning stacks on, the size of their window, and that recording them loses no sample."""

import pytest

from .test_opcontrol_settings import daemonrc


def losses(report):
    (recording,) = report["recordings"]
    return {name: count for name, count in recording["counters"].items() if name.startswith("lost")}


def test_opcontrol_keeps_the_depth_and_the_size(daemon):
    assert daemon.control("-c", "16", "--stack-size=16KiB").stderr == ""
    assert {"CALLGRAPH": "16", "STACK_SIZE": "16384"}.items() <= daemonrc(daemon).items()
    assert {"Call-graph depth: 16", "Stack size: 16384 bytes"} <= set(daemon.status())
    daemon.control("--callgraph=0")
    assert "Call-graph depth: 0" in daemon.status()


def test_a_running_daemon_shows_what_it_was_started_with(daemon, cgroup):
    daemon.control(f"--cgroup={cgroup.name}", "--callgraph=5", "--stack-size=1001", "--start")
    assert "after 'opcontrol --shutdown'" in daemon.control("--callgraph=9").stderr
    assert {"Call-graph depth: 5", "Stack size: 1008 bytes"} <= set(daemon.status())


def test_a_size_without_stacks_is_never_ignored_in_silence(daemon):
    assert "Add -g" in daemon.shell.refusal("operf", "--stack-size=32k", "true")
    assert "Add --callgraph=N" in daemon.shell.refusal("oprofiled", daemon.option, "--stack-size=8k")
    assert "--callgraph=N" in daemon.control("--stack-size=8k").stderr


@pytest.mark.parametrize("option, cure", [
    ("--stack-size=64001", "8 to 64000"), ("--stack-size=0", "8 to 64000"), ("--stack-size=big", "16k"),
    ("--callgraph=-1", "0 to 65535"), ("--callgraph=deep", "0 to 65535"),
])
def test_a_bad_value_is_refused_with_the_limits(shell, option, cure):
    assert cure in shell.refusal("opcontrol", option)


@pytest.mark.alone  # The recorder must keep up.
def test_nothing_is_lost_at_the_default_rate(user, deep_threads, unit):
    user.run("operf", "-g", deep_threads, unit / 2)
    report = user.report("-l")
    assert losses(report) == {}
    report.assert_own_shares("symbol", {"at_bottom": 100})


@pytest.mark.alone  # A user's recorders share one allowance of locked memory.
def test_rings_shrink_to_the_limit_on_locked_memory(unprivileged_recorder, deep_threads, unit):
    limited = unprivileged_recorder.through("prlimit", "--memlock=65536")
    result = limited.run("operf", "-g", "--frequency=4000", deep_threads, unit / 5)
    assert "ulimit -l" in result.stderr
    limited.report("-l").assert_own_shares("symbol", {"at_bottom": 100})


@pytest.mark.root
def test_the_largest_window_leaves_room_for_the_cgroup(shell, workloads, unit):
    shell.run("operf", "-g", "--stack-size=64000", workloads.build("in_kernel.c"), unit / 5)
    report = shell.report("--group-by=cgroup")
    assert losses(report) == {}
    (name,) = report.values("cgroup")
    assert name.startswith("/")


@pytest.mark.alone  # The recorder must keep up.
@pytest.mark.root
def test_nothing_is_lost_at_4_khz_on_two_cpus(shell, deep_threads, unit):
    shell.run("operf", "-g", "--frequency=4000", deep_threads, 1.5 * unit)
    report = shell.report()
    assert losses(report) == {}
    assert report["samples"] > 0.9 * 4 * 2 * 4 * 1.5 * unit
    # Not all: a recorder that is held up shortens stacks, which is its way of losing none.
    lines = shell.run("opreport", "--format=folded").stdout.splitlines()
    whole = sum(int(line.split()[-1]) for line in lines if ";run" + ";descend" * 24 + ";at_bottom" in line)
    assert whole > 0.5 * report["samples"]
