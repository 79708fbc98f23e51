"""--on-overflow=block: the profiled tasks wait for a slow recorder, and never for a dead one."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from .support.freezer import (is_set_to_freeze, kill_with_watchdog, losses, stop, stopped, wait_until_dead,
                              wait_until_frozen, wait_until_thawed, watchdog_of)
from .support.recording import CLOCK
from .support.shell import await_line, finish, open_files, wait_until
from .test_opcontrol_settings import daemonrc

BLOCK = "--on-overflow=block"


@pytest.fixture
def cgroup(cgroup):
    """However the test ends, it is empty in time to be removed."""
    yield cgroup
    (cgroup.folder / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (cgroup.folder / "cgroup.events").read_text(), "the cgroup is empty")


@pytest.fixture
def inside(cgroup, shell):
    return cgroup.enter(shell)


@pytest.fixture
def blocking_daemon(cgroup, daemon):
    daemon.control(f"--cgroup={cgroup.name}", BLOCK, CLOCK, "--start")
    return daemon


def commands_cgroup(cgroup):
    (name,) = cgroup.children()
    return cgroup.folder / name


def after_a_line(script):
    """A command that says "ready", runs the script once it has read a line, and then says "done"."""
    return ["/bin/sh", "-c", f"unset WORKLOAD_WAITS LD_PRELOAD; echo ready; read go; {script}; echo done"]


def let_go(process):
    print(file=process.stdin, flush=True)


def end_input(process):
    process.stdin.close()
    process.stdin = None


def slow_disk(workloads, name):
    """For a recorder that stalls at the first file with that in its name, until its input ends."""
    library = workloads.build("libslow_files.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE")
    return {"LD_PRELOAD": str(library), "SLOW_FILES": name}


def assert_lossless(report):
    assert losses(report) == {} and report["lost"] == 0
    assert report["accounting"]["paused_ns"] > 0 and report["accounting"]["pauses"] > 0
    assert "low-coverage" not in report.warnings()


@pytest.mark.sanitized
@pytest.mark.parametrize("mode", ["block", "drop"])
def test_a_stopped_recorder_loses_samples_only_if_it_may_drop_them(cgroup, inside, deep_threads, unit, mode):
    command = after_a_line(f"{deep_threads} {unit / 2}")
    with inside.start_waiting("operf", f"--on-overflow={mode}", CLOCK, "-g", *command) as operf:
        with stopped(operf.pid):
            let_go(operf)
            if mode == "drop":
                assert operf.stdout.readline() == "done\n"
            else:
                wait_until_frozen(commands_cgroup(cgroup))
                time.sleep(1)
        closing_line = finish(operf).stderr.splitlines()[-1]
    report = inside.report("-l")
    accounting = report["accounting"]
    assert accounting["taken"] == pytest.approx(4 * unit, rel=0.15)
    assert cgroup.children() == []
    if mode == "drop":
        assert losses(report)["lost.ring-full"] > 0.5 * accounting["taken"]
        assert accounting["paused_ns"] == 0 and "paused" not in closing_line
        return
    assert_lossless(report)
    assert accounting["paused_ns"] >= 1e9
    report.assert_own_shares("symbol", {"at_bottom": 100})
    milliseconds = f"{accounting['paused_ns'] / 1e6:.1f}"
    assert f"paused for {milliseconds} ms in {accounting['pauses']} pause" in closing_line
    assert re.search(rf"Time paused \(ms\) +{milliseconds}", inside.run("opreport", "--stats").stdout)


@pytest.mark.parametrize("mode", ["block", "drop"])
def test_a_slow_disk_fills_the_backlog_only_if_it_may(cgroup, inside, daemon, workloads, basic, unit, mode):
    options = [daemon.option, f"--cgroup={cgroup.name}", f"--on-overflow={mode}", CLOCK, "--buffer-size=200"]
    with daemon.shell.start("oprofiled", "--foreground", "--start", *options,
                            env=slow_disk(workloads, ".samples")) as recorder:
        await_line(recorder, "started, pid")
        with inside.start(basic, 2.5 * unit) as program:
            if mode == "block":
                wait_until_frozen(cgroup.folder)
                time.sleep(1)
                assert program.poll() is None
            else:
                program.wait()
            end_input(recorder)
            finish(program)
        daemon.control("--shutdown")
        finish(recorder)
    report = daemon.report("-l")
    assert report["accounting"]["taken"] == pytest.approx(10 * unit, rel=0.15)
    if mode == "drop":
        assert losses(report)["lost.backlog"] > 0
    else:
        assert_lossless(report)
        report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})


@pytest.mark.parametrize("mode", ["block", "drop"])
def test_a_slow_disk_shortens_stacks_only_if_it_may(cgroup, inside, workloads, deep_threads, mode):
    """3 s of stacks, at 96 MB a second."""
    script = f"echo ready; {deep_threads} 375; echo done"
    with inside.start("operf", f"--on-overflow={mode}", CLOCK, "-g", "--frequency=4000", "sh", "-c", script,
                      env=slow_disk(workloads, "manifest")) as operf:
        assert operf.stdout.readline() == "ready\n"
        if mode == "drop":
            assert operf.stdout.readline() == "done\n"
        else:
            wait_until_frozen(commands_cgroup(cgroup))
            time.sleep(1)
        end_input(operf)
        finish(operf)
    report = inside.report()
    if mode == "drop":
        assert losses(report)["stacks.shortened"] > 0
    else:
        assert_lossless(report)
        assert report["accounting"]["whole_stacks_percent"] > 99


@pytest.mark.sanitized
def test_a_storm_of_tasks_loses_no_record(cgroup, inside, workloads, scale):
    count = 8000 * scale
    command = after_a_line(f"{workloads.build('task_storm.c')} 5 {count}")
    with inside.start_waiting("operf", BLOCK, *command) as operf:
        let_go(operf)
        with stopped(operf.pid):
            wait_until_frozen(commands_cgroup(cgroup))
        finish(operf)
    tree = inside.report("--tree")
    assert losses(tree) == {}
    assert sum(task["kind"] == "clone" for task in tree["tasks"]) == count


@pytest.mark.alone  # The storm floods recordings of the machine.
@pytest.mark.parametrize("stalled", ["rings", "backlog"])
def test_a_storm_of_mappings_loses_no_record(cgroup, inside, workloads, stalled):
    """There are records for several rings, and hardly a sample."""
    command = after_a_line(f"{workloads.build('mapping_storm.c')} 150000")
    environment = slow_disk(workloads, "manifest") if stalled == "backlog" else None
    if environment:  # The recorder would take the line.
        command[-1] = command[-1].replace("read go; ", "")
    with inside.start("operf", BLOCK, CLOCK, "--frequency=10", *command, env=environment) as operf:
        assert operf.stdout.readline() == "ready\n"
        with stopped(operf.pid) if stalled == "rings" else contextlib.nullcontext():
            let_go(operf)
            wait_until_frozen(commands_cgroup(cgroup))
            time.sleep(1)
        finish(operf)
    report = inside.report()
    assert losses(report) == {} and report["accounting"]["paused_ns"] >= 1e9


@pytest.mark.alone  # Its 100 processes starve other tests.
def test_many_processes_are_paused_again_and_again(cgroup, inside, basic, workloads, scale):
    forks = workloads.build("forks.c")
    command = after_a_line(f"for n in $(seq 50); do {basic} {10 * scale} & {forks} 20 & done; wait")
    with inside.start_waiting("operf", BLOCK, CLOCK, "-g", "--stack-size=8k", *command) as operf:
        folder = commands_cgroup(cgroup)
        let_go(operf)
        for _ in range(5):
            with stopped(operf.pid):
                wait_until(lambda: is_set_to_freeze(folder), "the tasks are paused")
            wait_until_thawed(folder)
        finish(operf)
    tree = inside.report("--tree")
    assert_lossless(tree)
    assert tree["accounting"]["pauses"] >= 5
    names = [task["comm"] for task in tree["tasks"]]
    assert (names.count("basic"), names.count("forks")) == (50, 50 * 21)
    assert all(task["samples"] > 0 for task in tree["tasks"] if task["comm"] == "basic")


def tracer_of(pid):
    return int(re.search(r"TracerPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("attach_frozen, detach_frozen", [(True, False), (False, True), (True, True)])
def test_sampling_goes_on_after_a_debugger(cgroup, inside, shell, workloads, basic, unit, attach_frozen,
                                           detach_frozen):
    with inside.start_waiting("operf", BLOCK, CLOCK, basic, unit) as operf:
        folder = commands_cgroup(cgroup)
        pid = int((folder / "cgroup.procs").read_text())

        @contextlib.contextmanager
        def frozen_if(wanted):
            with stopped(operf.pid) if wanted else contextlib.nullcontext():
                (wait_until_frozen if wanted else wait_until_thawed)(folder)
                yield

        with contextlib.ExitStack() as stack:
            with frozen_if(attach_frozen):
                debugger = stack.enter_context(shell.start_waiting(workloads.build("debugger.c"), pid))
                assert tracer_of(pid) == debugger.pid
            with frozen_if(detach_frozen):
                finish(debugger)
                assert tracer_of(pid) == 0
        finish(operf)
    report = inside.report("-l")
    assert_lossless(report)
    assert report["samples"] == pytest.approx(4 * unit, rel=0.15)
    assert {"hot75", "hot25"} <= report.values("symbol")


@pytest.mark.alone  # Any recorder that starts meanwhile would thaw it.
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["alone", "with-its-group"])
def test_the_watchdog_thaws_the_command_of_a_killed_operf(cgroup, inside, basic, kill):
    command = ["setsid", *after_a_line(f"{basic} 10")]
    with inside.start_waiting("operf", BLOCK, *command) as operf:
        watchdog = watchdog_of(operf.pid)
        stop(operf.pid)
        wait_until_frozen(commands_cgroup(cgroup))
        kill(operf.pid, signal.SIGKILL)
        assert finish(operf, status=-signal.SIGKILL, stdin="\n").stdout == "done\n"
    wait_until_dead(watchdog)
    assert cgroup.children() == []


@pytest.mark.alone  # Any recorder that starts meanwhile would thaw it.
def test_the_watchdog_thaws_the_cgroup_of_a_killed_daemon(cgroup, inside, blocking_daemon, basic):
    pid = blocking_daemon.pid()
    watchdog = watchdog_of(pid)
    with inside.start_waiting(basic, 10) as program:
        stop(pid)
        wait_until_frozen(cgroup.folder)
        os.killpg(pid, signal.SIGKILL)
        finish(program)
    wait_until_dead(watchdog)
    wait_until(lambda: not blocking_daemon.processes(), "the daemon has gone")
    blocking_daemon.record(basic, 1)


def test_the_watchdog_holds_nothing_of_the_recorders(cgroup, inside, basic):
    with inside.start_waiting("operf", BLOCK, basic, 1) as operf:
        folder = Path(f"/proc/{watchdog_of(operf.pid)}")
        held = [*open_files(folder.name), os.readlink(folder / "cwd")]
        assert [name for name in held if re.search(f"pipe:|perf_event|bpf|{inside.home}", name)] == []
        assert not any("lock:" in info.read_text() for info in (folder / "fdinfo").iterdir())
        finish(operf)
    assert not folder.exists()


@pytest.mark.sanitized
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_watchdog_is_replaced(cgroup, blocking_daemon, number):
    pid = blocking_daemon.pid()
    first = watchdog_of(pid)
    with stopped(pid):
        wait_until_frozen(cgroup.folder)
        os.kill(first, number)
    watchdog_of(pid, other_than=first)
    wait_until_thawed(cgroup.folder)
    with stopped(pid):
        wait_until_frozen(cgroup.folder)
    wait_until_thawed(cgroup.folder)


@pytest.mark.alone  # Any recorder that starts meanwhile would thaw it.
@pytest.mark.parametrize("next_command", ["opcontrol --start", "opcontrol --shutdown", "operf true"])
def test_if_both_are_killed_the_next_command_thaws(cgroup, blocking_daemon, next_command):
    stop(blocking_daemon.pid())
    wait_until_frozen(cgroup.folder)
    kill_with_watchdog(blocking_daemon.pid())
    blocking_daemon.shell.run(*next_command.split())
    wait_until_thawed(cgroup.folder)
    assert os.listxattr(cgroup.folder / "cgroup.freeze") == []


@pytest.mark.alone  # Any recorder that starts meanwhile would remove it.
@pytest.mark.parametrize("starter", ["operf", "opcontrol"])
def test_the_next_start_removes_the_cgroup_of_a_killed_operf(cgroup, inside, daemon, basic, starter):
    """It is started from another cgroup, as from another login."""
    with inside.start_waiting("operf", "--on-overflow=block", *after_a_line(f"{basic} 10")) as operf:
        stop(operf.pid)
        wait_until_frozen(commands_cgroup(cgroup))
        kill_with_watchdog(operf.pid)
        operf.kill()
        operf.wait()
        daemon.shell.run("operf", "true") if starter == "operf" else daemon.control("--start-daemon")
        assert cgroup.children() == [] and len(cgroup.members()) == 1
        assert finish(operf, status=-signal.SIGKILL, stdin="\n").stdout == "done\n"


def test_a_start_leaves_a_live_recorders_pause_alone(cgroup, blocking_daemon):
    with stopped(blocking_daemon.pid()):
        wait_until_frozen(cgroup.folder)
        assert "thawed" not in blocking_daemon.shell.run("operf", "true").stderr
        assert is_set_to_freeze(cgroup.folder)


@pytest.mark.parametrize("when", ["before", "during"])
def test_what_someone_else_froze_stays_frozen(cgroup, blocking_daemon, when):
    pid = blocking_daemon.pid()
    blocking_daemon.control("--stop")
    if when == "before":
        (cgroup.folder / "cgroup.freeze").write_text("1")
    blocking_daemon.control("--start")
    with stopped(pid):
        time.sleep(0.3)
        wait_until_frozen(cgroup.folder)
        if when == "during":
            (cgroup.folder / "cgroup.freeze").write_text("1")
    blocking_daemon.control("--shutdown")
    blocking_daemon.record("/bin/true")
    assert is_set_to_freeze(cgroup.folder)


def test_a_thaw_by_someone_else_is_undone_while_the_recorder_is_behind(cgroup, blocking_daemon):
    with stopped(blocking_daemon.pid()):
        wait_until_frozen(cgroup.folder)
        (cgroup.folder / "cgroup.freeze").write_text("0")
        wait_until(lambda: is_set_to_freeze(cgroup.folder), "it is frozen again")
    wait_until_thawed(cgroup.folder)


def test_a_recorder_that_is_moved_into_the_cgroup_is_not_frozen(cgroup, blocking_daemon):
    with stopped(blocking_daemon.pid()):
        wait_until_frozen(cgroup.folder)
        (cgroup.folder / "cgroup.procs").write_text(str(blocking_daemon.pid()))
        wait_until_thawed(cgroup.folder)
    assert blocking_daemon.status()[0].startswith("Daemon running")


@pytest.mark.sanitized
def test_a_signal_reaches_a_command_that_was_frozen(cgroup, inside):
    script = "trap 'exit 7' TERM; echo ready; while :; do :; done"
    with inside.start_waiting("operf", BLOCK, "sh", "-c", script) as operf:
        with stopped(operf.pid):
            wait_until_frozen(commands_cgroup(cgroup))
            operf.terminate()
        finish(operf, status=7)
    assert cgroup.children() == []


@pytest.mark.sanitized
def test_status_gives_the_time_paused_and_a_stop_ends_all_pausing(cgroup, blocking_daemon):
    assert daemonrc(blocking_daemon)["ON_OVERFLOW"] == "block"
    with stopped(blocking_daemon.pid()):
        wait_until_frozen(cgroup.folder)
        time.sleep(0.2)
    blocking_daemon.control("--stop")
    assert not is_set_to_freeze(cgroup.folder)
    with stopped(blocking_daemon.pid()):
        time.sleep(0.3)
        assert not is_set_to_freeze(cgroup.folder)
    blocking_daemon.control("--dump")
    status = blocking_daemon.status()
    paused = blocking_daemon.report()["accounting"]["paused_ns"]
    assert paused >= 0.2e9 and "On overflow: block" in status
    assert any(line.startswith(f"Tasks paused: {paused / 1e6:.1f} ms in ") for line in status)


def test_a_bad_value_and_targets_that_cannot_be_paused_are_refused(shell):
    assert "drop, block" in shell.refusal("operf", "--on-overflow=wait", "true")
    assert "Did you mean block" in shell.refusal("opcontrol", "--on-overflow=blok")
    assert "--pid" in shell.refusal("operf", BLOCK, "--pid", os.getpid())
    assert "whole machine" in shell.refusal("operf", "--on-overflow", " Block", "--system-wide")
    assert "whole machine" in shell.refusal("oprofiled", BLOCK, "--session-dir=session")
    assert list(shell.home.glob("[a-z]*")) == []


def test_without_root_the_command_is_not_run(unprivileged):
    assert "root" in unprivileged.refusal("operf", BLOCK, "touch", "ran")
    assert not (unprivileged.home / "ran").exists()


@pytest.mark.root
def test_without_a_cgroup_tree_the_command_is_not_run(shell):
    without_tree = shell.through("unshare", "--mount", "--propagation=private", "sh", "-c",
                                 'umount --all --lazy --types cgroup2 && exec "$@"', "sh")
    assert "no cgroup v2 tree" in without_tree.refusal("operf", BLOCK, "touch", "ran")
    assert not (shell.home / "ran").exists()


def test_a_daemon_refuses_what_it_cannot_pause(cgroup, inside, daemon):
    assert "whole machine" in daemon.refusal(BLOCK, "--start")
    assert "recorder itself" in inside.refusal("opcontrol", daemon.option, BLOCK, f"--cgroup={cgroup.name}",
                                               "--start")
    assert "recorder itself" in daemon.refusal(BLOCK, "--cgroup=/", "--start")
    assert daemon.processes() == []
    assert "--cgroup" in daemon.control(BLOCK).stderr
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    assert "another recorder" in daemon.shell.refusal("oprofiled", BLOCK, f"--cgroup={cgroup.name}",
                                                      "--session-dir=other")
