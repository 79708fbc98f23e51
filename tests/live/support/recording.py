"""The ways of recording a command, for the tests that must hold under each of them."""

import collections
import contextlib

import pytest

from .shell import await_line, perf_event_paranoid

# For tests that need weights in nanoseconds. With a PMU the default event is cycles.
CLOCK = "--event=cpu-clock"

# `report` and `run` read the session; `notices` is the recorder's standard error, `output` the command's own.
Recording = collections.namedtuple(
    "Recording", "report run notices output sees_clone_flags sees_commands_status")


def record_with_operf(shell, sees_clone_flags, *command, status=0):
    result = shell.run("operf", CLOCK, *command, status=status)
    return Recording(shell.report, shell.run, result.stderr, result.stdout, sees_clone_flags, True)


def record_with_daemon(daemon, has_bpf, *command, status=0):
    if not has_bpf and perf_event_paranoid() > 2:
        pytest.skip("with kernel.perf_event_paranoid above 2, CAP_PERFMON is not enough")
    starter = daemon.shell if has_bpf else daemon.shell.through("setpriv", "--bounding-set=-bpf,-sys_admin")
    notices = starter.run("opcontrol", daemon.option, CLOCK, "--start").stderr
    output = daemon.shell.run(*command, status=status).stdout
    daemon.control("--shutdown")

    def run(tool, *arguments, **keywords):
        return daemon.shell.run(tool, daemon.option, *arguments, **keywords)

    return Recording(daemon.report, run, notices, output, has_bpf, has_bpf)


@contextlib.contextmanager
def attached(shell, *options):
    """Gives an operf that has begun to sample processes which were already running."""
    with shell.start("operf", *options) as operf:
        await_line(operf, "Profiler started")
        yield operf


EVERY_WAY = [
    pytest.param((record_with_daemon, "daemon", True), id="opcontrol"),
    pytest.param((record_with_daemon, "daemon", False), id="opcontrol-without-bpf"),
    pytest.param((record_with_operf, "shell", True), id="operf", marks=pytest.mark.root),
    pytest.param((record_with_operf, "unprivileged_recorder", False), id="operf-unprivileged"),
]
