"""The daemon and operf when the things that they depend on are moved or removed under them."""

import os
import shutil
import signal

import pytest

from .support.shell import finish, wait_until


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


@pytest.mark.parametrize("removed", ["samples", "samples/current", "images"])
def test_the_daemon_begins_afresh_when_its_files_are_removed(daemon, basic, unit, removed):
    daemon.control("--start")
    daemon.control("--stop")  # So that nothing is being written while the folder is emptied.
    (daemon.session_dir / removed).rename(daemon.shell.home / "doomed")
    shutil.rmtree(daemon.shell.home / "doomed")
    daemon.record(basic, unit)
    daemon.report("-l", basic).assert_shares("symbol", {"hot75": 75, "hot25": 25})


def test_the_daemon_ends_when_its_lock_is_removed(daemon):
    daemon.control("--start")
    (daemon.session_dir / "lock").unlink()
    wait_until(lambda: not daemon.processes(), "the daemon has ended")


def test_a_stuck_daemon_is_killed_by_shutdown(daemon):
    daemon.control("--start")
    os.kill(daemon.pid(), signal.SIGSTOP)
    assert "was killed" in daemon.control("--shutdown").stderr
    assert daemon.processes() == []


def test_a_cgroup_that_is_made_again_is_sampled_again(daemon, cgroup, basic, unit):
    daemon.control(f"--cgroup={cgroup.folder}", "--start")
    cgroup.folder.rmdir()
    cgroup.folder.mkdir()
    daemon.control("--dump")
    cgroup.enter(daemon.shell).run(basic, unit)
    daemon.control("--shutdown")
    report = daemon.report("-l", basic)
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})
    assert "cgroup-replaced" in codes(report)


def test_status_shows_the_daemons_settings_and_not_the_callers(daemon):
    daemon.control("--event=cpu-clock", "--frequency=4000", "--separate=cpu", "--start")
    status = daemon.shell.run("opcontrol", daemon.option, "--status", env={"HOME": "/nonexistent"}).stdout
    assert "Event 0: cpu-clock:250000:0:1:1\nSeparate options: cpu\n" in status


def test_a_process_that_outlives_a_recording_is_one_process(daemon, basic, unit):
    daemon.control("--start")
    with daemon.shell.start_waiting(basic, unit) as process:
        daemon.control("--shutdown")
        daemon.control("--start")
        finish(process)
    daemon.control("--shutdown")
    tasks = daemon.report("--tree")["tasks"]
    (task,) = [task for task in tasks if (task["pid"], task["comm"]) == (process.pid, "basic")]
    assert task["kind"] in ("fork", "vfork")  # Python chooses.


def test_operf_passes_on_a_user_signal(recorder):
    script = "trap 'exit 7' USR1; echo ready; while :; do sleep 0.05; done"
    with recorder.start_waiting("operf", "sh", "-c", script) as process:
        process.send_signal(signal.SIGUSR1)
        finish(process, status=7)


def test_operf_refuses_a_closed_session_before_running_the_command(unprivileged_recorder):
    unprivileged_recorder.run("operf", "true")
    current = unprivileged_recorder.home / "oprofile_data/samples/current"
    current.chmod(0)
    assert "samples/current" in unprivileged_recorder.refusal("operf", "touch", "ran")
    assert not (unprivileged_recorder.home / "ran").exists()
    current.chmod(0o700)
