"""With few descriptors or little locked memory, a recorder works and says so, or refuses with the cure."""

import shutil

import pytest

from .support.churn import churning
from .support.report import weight_of
from .test_concurrent_control import outcome


def test_every_descriptor_limit_gives_a_right_profile_or_the_cure(user, basic):
    statuses = []
    for limit in (5, 7, 9, 12, 16, 24, 32, 38, 42, 46, 52, 58, 64, 128):
        status, _, errors = outcome(user.through("prlimit", f"--nofile={limit}"), "operf", "-g", basic, 25)
        statuses.append(status)
        if status != 0:
            assert status == 1 and "ulimit -n" in errors and "Profiler started" not in errors, (limit, errors)
            continue
        report = user.report("-l")
        assert report["lost"] == 0 and report["recordings"][0]["state"] == "finished", (limit, errors)
        assert {"hot75", "hot25"} <= report.values("symbol"), (limit, errors)
        assert report["accounting"]["whole_stacks_percent"] > 50 or "ulimit -n" in errors, (limit, errors)
    assert statuses == sorted(statuses, reverse=True) and (statuses[0], statuses[-1]) == (1, 0)
    assert report["accounting"]["whole_stacks_percent"] > 50  # The last limit is ample.


def test_only_the_hard_limits_matter_and_the_command_keeps_its_own(user):
    limited = user.through("prlimit", "--nofile=20:", "--memlock=0:")
    result = limited.run("operf", "sh", "-c", "ulimit -n; ulimit -l")
    assert result.stdout == "20\n0\n"
    assert "ulimit" not in result.stderr


@pytest.mark.parametrize("stacks", [[], ["--callgraph=8"]], ids=["flat", "stacks"])
def test_a_crowd_of_files_leaves_room_for_the_session(daemon, cgroup, workloads, basic, unit, stacks):
    daemon.shell.through("prlimit", "--nofile=100").run(
        "opcontrol", daemon.option, f"--cgroup={cgroup.folder}", "--frequency=4000", *stacks, "--start")
    with churning(cgroup.enter(daemon.shell), workloads) as order:
        order("crowd", 120)
        daemon.control("--dump")
        cgroup.enter(daemon.shell).run(basic, unit)
        daemon.control("--save=crowded")
        assert not any("Not storing" in line for line in daemon.status())
    daemon.control("--shutdown")
    report = daemon.report("-l", "session:crowded")
    assert "lost.write-failed" not in report["recordings"][0]["counters"]
    assert "ulimit -n" in report.warnings()["few-descriptors"]
    in_copies = [row for row in report.rows if "/copy-" in row["image"]]
    assert len({row["image"] for row in in_copies}) > 60
    possible = {"in_library", "thread_cpu_ms", "clock_gettime@plt", "[unknown]"}
    assert {row["symbol"] for row in in_copies} <= possible
    daemon.report("-l", "session:crowded", basic).assert_shares("symbol", {"hot75": 75, "hot25": 25})


def test_a_file_that_had_to_be_closed_is_kept_at_its_first_sample(daemon, cgroup, basic, unit):
    copies = [shutil.copy("/bin/sleep", daemon.shell.home / f"idle{number}") for number in range(150)]
    program = shutil.copy(basic, daemon.shell.home)
    idle = "".join(f"{copy} 600 & " for copy in copies) + "echo ready; wait"
    with daemon.shell.start_waiting("/bin/sh", "-c", idle):
        daemon.shell.through("prlimit", "--nofile=200").run(
            "opcontrol", daemon.option, f"--cgroup={cgroup.folder}", "--start")
        cgroup.enter(daemon.shell).run(program, unit)
        daemon.control("--shutdown")
    shutil.copy("/bin/true", program)
    daemon.report("-l", program).assert_shares("symbol", {"hot75": 75, "hot25": 25})


@pytest.mark.alone  # A user's recorders share one allowance of locked memory.
def test_no_locked_memory_at_all(user, basic, unit):
    limited = user.through("prlimit", "--memlock=0")
    is_root = user.run("/usr/bin/id", "-u").stdout == "0\n"
    if is_root:
        limited = limited.through("setpriv", "--bounding-set=-ipc_lock")
    status, _, errors = outcome(limited, "operf", "--event=cpu-clock", basic, unit)
    assert "ulimit -l" in errors
    # The kernel's free allowance is the user's, and recorders of root's that are not ours may have taken it.
    if status != 0:
        assert is_root and status == 1 and "Profiler started" not in errors
        return
    report = user.report("-l", basic)
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})
    assert weight_of(report.rows) + report["lost"] * 1e6 > 0.85 * 4 * unit * 1e6
