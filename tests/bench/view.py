"""How quickly the terminal view answers, and what it costs beside perf top."""

import contextlib
import functools
import os
import select
import statistics
import subprocess
import termios
import time

from .tables import Table, duration, percent, verdict
from .workbench import HERE, INTERPRETER, Failure, Usage

KEYS = "oj\n\x1btHfgjj\nfixo"  # Each of these changes the screen.


class Terminal:
    def __init__(self, keyboard):
        self.keyboard = keyboard
        self.start = time.monotonic()

    def read(self, seconds):
        return os.read(self.keyboard, 1 << 16) if select.select([self.keyboard], [], [], seconds)[0] else b""

    def time_until(self, text):
        """From the start."""
        seen = b""
        while text.encode() not in seen:
            if time.monotonic() > self.start + 60:
                raise Failure(f"the view never showed '{text}'")
            seen += self.read(1)
        return time.monotonic() - self.start

    def time_key(self, key):
        """A frame is sent once it is wholly drawn."""
        while self.read(0.2):
            pass
        start = time.monotonic()
        os.write(self.keyboard, key.encode())
        if not self.read(10):
            raise Failure(f"the key {key!r} changed nothing")
        return time.monotonic() - start


@contextlib.contextmanager
def on_terminal(bench, *command, home=None):
    """It is ended with q."""
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    environment = {"HOME": str(bench.home), "PATH": f"{bench.options.bindir}:/usr/bin:/bin", "TERM": "xterm"}
    with subprocess.Popen(["setsid", "--ctty", "--wait", *map(str, command)], cwd=home or bench.home,
                          env=environment, stdin=terminal, stdout=terminal, stderr=terminal):
        os.close(terminal)
        screen = Terminal(keyboard)
        try:
            yield screen
        finally:
            with contextlib.suppress(OSError):  # How a terminal says that its last writer has gone.
                while True:
                    os.write(keyboard, b"q")
                    screen.read(1)
                    time.sleep(0.05)
            os.close(keyboard)


@contextlib.contextmanager
def busy_interpreter():
    with subprocess.Popen([*INTERPRETER.whole, "1000000", "60"], stdout=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def first_screen(bench, *command):
    with on_terminal(bench, *command) as terminal:
        return terminal.time_until("python3")


def cpu_share(bench, *command):
    """Of the command and all that it starts."""
    with on_terminal(bench, *bench.timed(bench.scratch / "usage", *command)) as terminal:
        while time.monotonic() < terminal.start + (1 if bench.options.quick else 15):
            terminal.read(0.5)
    usage = Usage.read(bench.scratch / "usage")
    return usage.cpu / usage.wall


def live_rows(bench):
    def median_of(function, commands, rounds):
        trials = {name: functools.partial(function, bench, *name.replace("PID", str(pid)).split())
                  for name in commands}
        return {name: statistics.median(values) for name, values in bench.interleave(trials, rounds).items()}

    pairs = {"optop --no-callgraph": "perf top",
             "optop -p PID": "perf top -p PID -F 1000 --call-graph dwarf"}
    with busy_interpreter() as pid:
        times = median_of(first_screen, pairs, 3)
        shares = median_of(cpu_share, [*pairs, *pairs.values()], 1)
    return [[f"The first screen of `{name}`", duration(value), "", "1 s", verdict(value < 1)]
            for name, value in times.items()] + \
        [[f"CPU used by `{ours}`", percent(shares[ours]), f"`{theirs}`: {percent(shares[theirs])}", "less",
          verdict(shares[ours] < shares[theirs])] for ours, theirs in pairs.items()]


def stored_rows(bench):
    with bench.brief_folder() as folder:
        program = folder / "many_stacks"
        bench.run("gcc", "-O1", "-g", "-o", program, HERE.parent / "workloads/many_stacks.c")
        bench.run("operf", "-g", "--frequency=10000", program, bench.scaled(11000), home=folder)
        stacks = bench.run("opreport", "--format=folded", home=folder).count("\n")
        with on_terminal(bench, "opreport", "--tui", home=folder) as terminal:
            opening = terminal.time_until("leaf")
            slowest = max(map(terminal.time_key, KEYS))
    return [[f"Opening {stacks:,} stacks", duration(opening), "", "1 s", verdict(opening < 1)],
            ["The slowest key on those", duration(slowest), "", "50 ms", verdict(slowest < 0.05)]]


def measure(bench):
    return Table(["Measure", "Ours", "Against", "Target", "Met"], live_rows(bench) + stored_rows(bench))
