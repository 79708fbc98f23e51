"""What each opcontrol action does and says in each of the daemon's states."""

import contextlib
import os
import re
import signal

import pytest

from .support.daemon import Daemon
from .support.shell import finish, wait_until


@pytest.fixture(params=["absent", "paused", "running"])
def state(request, daemon, basic):
    """Puts the daemon in each state, with 400 ms of `basic` in its session."""
    daemon.control("--start")
    daemon.shell.run(basic, 100)
    daemon.control({"absent": "--shutdown", "paused": "--stop", "running": "--dump"}[request.param])
    return request.param


def state_of(daemon):
    line = daemon.status()[0]
    if not daemon.processes():
        assert line == "Daemon not running"
        return "absent"
    assert daemon.processes() == [daemon.pid()]
    return {f"Daemon {state}: pid {daemon.pid()}": state for state in ("running", "paused")}[line]


def assert_samples(daemon, program, expected, *specification):
    assert daemon.report(program, *specification)["samples"] == pytest.approx(expected, rel=0.2)


def assert_no_samples(daemon, program):
    message = daemon.shell.refusal("opreport", daemon.option, program)
    assert re.search(r"has no samples|no session|none of the session's \d+ samples matches", message)


def test_the_first_start_needs_no_setup(daemon, default_event):
    lines = daemon.control("--start").stdout.splitlines()
    assert lines[0].startswith(f"Using default event: {default_event}")
    assert lines[-2:] == ["Daemon started.", "Profiler running."]
    assert state_of(daemon) == "running"


def test_start_daemon_leaves_it_paused(daemon, basic):
    output = daemon.control("--start-daemon").stdout
    assert "Daemon started." in output and "Profiler running." not in output
    assert state_of(daemon) == "paused"
    daemon.shell.run(basic, 25)
    daemon.control("--dump")
    assert_no_samples(daemon, basic)


def test_start_daemon_leaves_a_running_one_alone(daemon):
    daemon.control("--start")
    assert "Daemon started." not in daemon.control("--start-daemon").stdout
    assert state_of(daemon) == "running"


def test_start_adds_to_the_samples_in_any_state(daemon, state, basic):
    before = daemon.processes()
    output = daemon.control("--start").stdout
    assert output.endswith("Profiler running.\n")
    assert ("Daemon started." in output) == (state == "absent")
    assert state_of(daemon) == "running"
    assert before == ([] if state == "absent" else daemon.processes())
    daemon.shell.run(basic, 100)
    daemon.control("--dump")
    assert_samples(daemon, basic, 800)


def test_dump(daemon, state, basic):
    if state == "absent":
        assert "--start" in daemon.refusal("--dump")
    else:
        daemon.control("--dump")
    assert state_of(daemon) == state
    assert_samples(daemon, basic, 400)


def test_stop(daemon, state, basic):
    result = daemon.control("--stop")
    assert ("Daemon not running" in result.stderr) == (state == "absent")
    assert ("Stopping profiling." in result.stdout) == (state == "running")
    assert state_of(daemon) == ("absent" if state == "absent" else "paused")
    daemon.shell.run(basic, 100)
    daemon.control("--shutdown")
    assert_samples(daemon, basic, 400)


def test_shutdown(daemon, state, basic):
    result = daemon.control("--shutdown")
    assert ("Daemon not running" in result.stderr) == (state == "absent")
    assert ("Stopping profiling." in result.stdout) == (state == "running")
    assert ("Killing daemon." in result.stdout) == (state != "absent")
    assert state_of(daemon) == "absent"
    assert_samples(daemon, basic, 400)


@pytest.mark.sanitized
def test_reset(daemon, state, basic):
    output = daemon.control("--reset").stdout
    assert ("Signalling daemon... done" in output) == (state != "absent")
    assert state_of(daemon) == state
    assert_no_samples(daemon, basic)
    if state != "running":
        daemon.control("--start")
    daemon.shell.run(basic, 50)
    daemon.control("--dump")
    assert_samples(daemon, basic, 200)


def test_save(daemon, state, basic):
    daemon.control("--save=first")
    assert state_of(daemon) == state
    assert_no_samples(daemon, basic)
    if state != "running":
        daemon.control("--start")
    daemon.shell.run(basic, 50)
    daemon.control("--dump")
    assert_samples(daemon, basic, 200)
    daemon.control("--reset")
    assert_samples(daemon, basic, 400, "session:first")


@pytest.mark.parametrize("before, after", [(["--start"], "--reset"), (["--start", "--stop"], "--start")],
                         ids=["reset", "pause"])
def test_a_program_from_before_a_reset_or_during_a_pause_has_names(daemon, basic, unit, before, after):
    for action in before:
        daemon.control(action)
    with daemon.shell.start_waiting(basic, unit) as program:
        daemon.control(after)
        finish(program)
    daemon.control("--dump")
    daemon.report("-l", basic).assert_own_shares("symbol", {"hot75": 75, "hot25": 25})


def test_save_refuses_a_taken_name_and_a_path(daemon, state, basic):
    (daemon.session_dir / "samples/taken").mkdir()
    for name in ("taken", "current", "a/b", "../outside"):
        assert name in daemon.refusal(f"--save={name}")
    assert state_of(daemon) == state
    assert_samples(daemon, basic, 400)


def test_save_and_reset_with_nothing_recorded_are_no_errors(daemon):
    assert "nothing to save" in daemon.control("--save=first").stderr
    assert not (daemon.session_dir / "samples/first").exists()
    daemon.control("--reset")


def test_short_options(daemon):
    for option, state in (("-s", "running"), ("-d", "running"), ("-t", "paused"), ("-h", "absent")):
        daemon.control(option)
        assert state_of(daemon) == state


def test_concurrent_starts_make_one_daemon(daemon, scale):
    for _ in range(2 * scale):
        with contextlib.ExitStack() as stack:
            starts = [stack.enter_context(daemon.shell.start("opcontrol", daemon.option, "--start"))
                      for _ in range(6)]
            outputs = [finish(start).stdout for start in starts]
        assert all(output.endswith("Profiler running.\n") for output in outputs)
        assert sum("Daemon started." in output for output in outputs) == 1
        assert state_of(daemon) == "running"
        daemon.control("--shutdown")


def test_start_recovers_from_a_killed_daemon(daemon, basic):
    daemon.control("--start")
    os.kill(daemon.pid(), signal.SIGKILL)
    wait_until(lambda: daemon.status()[0] == "Daemon not running", "the daemon has died")
    result = daemon.control("--start")
    assert "stale" in result.stdout + result.stderr
    daemon.shell.run(basic, 100)
    daemon.control("--shutdown")
    assert_samples(daemon, basic, 400)


def test_a_stale_lock_does_not_get_the_pids_new_owner_killed(daemon, basic):
    with daemon.shell.start_waiting(basic, 1) as bystander:
        daemon.session_dir.mkdir()
        (daemon.session_dir / "lock").write_text(f"{bystander.pid}\n")
        assert "Daemon not running" in daemon.control("--shutdown").stderr
        finish(bystander)


@pytest.mark.sanitized
def test_the_daemon_obeys_oprofiles_signals(daemon, basic):
    daemon.control("--start")
    for number, state in ((signal.SIGUSR2, "paused"), (signal.SIGUSR1, "running")):
        os.kill(daemon.pid(), number)
        wait_until(lambda: state_of(daemon) == state, f"the daemon is {state}")
    daemon.shell.run(basic, 100)
    os.kill(daemon.pid(), signal.SIGTERM)
    wait_until(lambda: not daemon.processes(), "the daemon has ended")
    assert_samples(daemon, basic, 400)


@pytest.mark.root
def test_a_session_folder_may_be_deep_and_have_spaces(shell, basic):
    # Longer than a socket's address can be.
    with contextlib.closing(Daemon(shell, shell.home / ("a long name " * 10 + "indeed") / "below")) as daemon:
        daemon.record(basic, 100)
        assert_samples(daemon, basic, 400)
