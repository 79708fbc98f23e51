"""How quickly the terminal view answers, and what it costs beside perf top."""

import contextlib
import functools
import os
import select
import statistics
import subprocess
import termios
import time
from pathlib import Path

from .tables import Table, duration, percent, verdict
from .workbench import HERE, INTERPRETER, Failure

KEYS = "oj\n\x1btHfgjj\nfixo"  # Each of these changes the screen.


class Terminal:
    def __init__(self, keyboard, pid):
        self.pid = pid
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
                          env=environment, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        screen = Terminal(keyboard, process.pid)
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
            yield str(process.pid)
        finally:
            process.kill()


def first_screen(bench, *command):
    with on_terminal(bench, *command) as terminal:
        return terminal.time_until("python3")


def cpu_of(pid):
    """In seconds, with its descendants, whether they have ended or not."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = "".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_of, children))


def cpu_use(bench, *command):
    """The CPU time of its first five seconds, and its share of a CPU in the next fifteen."""
    with on_terminal(bench, *command) as terminal:
        def cpu_at(seconds):
            while time.monotonic() < terminal.start + (seconds / 10 if bench.options.quick else seconds):
                terminal.read(0.05)
            return cpu_of(terminal.pid)

        starting = cpu_at(5)
        return starting, (cpu_at(20) - starting) / 15


def live_rows(bench):
    def results_of(function, commands, rounds):
        return bench.interleave({name: functools.partial(function, bench, *name.replace("PID", pid).split())
                                 for name in commands}, rounds)

    pairs = {"optop --no-callgraph": "perf top", "optop -p PID": "perf top -p PID -F 1000 --call-graph dwarf"}
    with busy_interpreter() as pid:
        times = results_of(first_screen, pairs, 3)
        uses = results_of(cpu_use, [*pairs, *pairs.values()], 1)
    rows = []
    for ours, theirs in pairs.items():
        first = statistics.median(times[ours])
        rows.append([f"`{ours}`: first screen", duration(first), "", "1 s", verdict(first < 1)])
        for index, (title, text) in enumerate((("CPU in the first 5 s", duration), ("CPU after", percent))):
            own, other = (statistics.median(use[index] for use in uses[name]) for name in (ours, theirs))
            rows.append([title, text(own), f"`{theirs}`: {text(other)}", "less", verdict(own < other)])
    return rows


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
