"""Runs the installed commands as a user would, from a scratch folder that is also HOME."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from .report import Report

ON_ONE_CPU = ["/usr/bin/taskset", "--cpu-list", min(os.sched_getaffinity(0))]


def perf_event_paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def sanitizer_options():
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def open_files(pid):
    """Their paths. A descriptor that is closed meanwhile is left out."""
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


class Shell:
    def __init__(self, bindir, home, wrapper=()):
        """`wrapper` is a command, such as setpriv, that every other is run through."""
        self.bindir = bindir
        self.home = home
        self.wrapper = list(wrapper)

    def through(self, *wrapper):
        return Shell(self.bindir, self.home, self.wrapper + list(wrapper))

    @contextlib.contextmanager
    def start(self, program, *arguments, env=None):
        """Gives the running process. Unless finish() has seen it end, it is killed with its children."""
        # An absolute path stands as it is. PATH leaves out bindir: the commands must find each other.
        command = [str(word) for word in (*self.wrapper, self.bindir / program, *arguments)]
        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LC_ALL": "C",
                       **sanitizer_options(), **(env or {})}
        with subprocess.Popen(command, cwd=self.home, env=environment, start_new_session=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              encoding="utf-8") as process:
            try:
                yield process
            finally:
                # Open output means that finish() did not return: children may live on, even if it has died.
                if not process.stdout.closed:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    @contextlib.contextmanager
    def start_waiting(self, *command):
        """Gives a command whose workload has reached wait_if_asked(). finish() lets it go on."""
        with self.start(*command, env={"WORKLOAD_WAITS": "1"}) as process:
            assert process.stdout.readline() == "ready\n"
            yield process

    def run(self, *command, status=0, stdin="", env=None):
        with self.start(*command, env=env) as process:
            return finish(process, status=status, stdin=stdin)

    def refusal(self, *command, status=1):
        """The message of a command that must fail with a cause and, indented below it, a cure."""
        result = self.run(*command, status=status)
        assert result.stdout == ""
        assert re.match(r"o(p\w+|count): ", result.stderr)
        assert "\n  " in result.stderr, f"no cure is given: {result.stderr}"
        return result.stderr

    def report(self, *arguments, env=None):
        result = self.run("opreport", "--format=json", *arguments, env=env)
        return Report(json.loads(result.stdout), result.stderr)


def go_on_until_ready(process):
    """Lets a workload go from one wait_if_asked() to the next."""
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"


def await_line(process, words):
    """Reads standard error up to the line that has these words."""
    said = []
    while not said or words not in said[-1]:
        said.append(process.stderr.readline())
        assert said[-1], said


def finish(process, status=0, stdin=""):
    stdout, stderr = process.communicate(stdin)
    # Pytest shows this if the test fails.
    print("$", *process.args, f"\n{stderr}{stdout[:3000]}")
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
