"""Where the measures run: a scratch folder, the workloads, and a way to run and time a command."""

import contextlib
import math
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
FREQUENCY = 4000


class Failure(Exception):
    """A measure cannot be taken. The others go on."""


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_rss: float

    @classmethod
    def read(cls, file):
        return cls(*map(float, file.read_text().split()))


class Workload(NamedTuple):
    name: str
    whole: list
    part: list  # About a second of it.
    trace: list  # As little as will run.


def _workload(name, command, part, trace):
    return Workload(name, command, command + part, command + trace)


INTERPRETER = _workload("interpreter", ["python3-dbg", "-B", HERE / "workloads/interpreter.py"],
                        part=["1", "16"], trace=["1", "2"])
BUILD = _workload("build", ["make", "-s", "-j2", "-f", HERE / "workloads/build.mk"],
                  part=["unit1", "unit2"], trace=["unit1"])
WORKLOADS = [INTERPRETER, BUILD]


def medians(results):
    """Of each field of some named tuples."""
    return type(results[0])(*map(statistics.median, zip(*results)))


def bytes_in(path):
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


class Workbench:
    def __init__(self, options, scratch):
        self.options = options
        self.scratch = scratch
        self.workloads = [load for load in WORKLOADS if options.workload in (None, load.name)]
        if options.quick:
            self.workloads = [load._replace(whole=load.trace, part=load.trace) for load in self.workloads]
        self.home = self.new_folder()
        self.recordings = {}  # The last at FREQUENCY, by workload and profiler, for the reports to read.
        for name in ("floor", "timed"):
            self.run("gcc", "-O2", "-o", scratch / name, HERE / f"{name}.c")

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @contextlib.contextmanager
    def brief_folder(self):
        folder = self.new_folder()
        yield folder
        shutil.rmtree(folder)

    def scaled(self, count):
        """A count of samples, tasks, images or seconds, which --quick makes small."""
        return max(1, count // 100) if self.options.quick else count

    def program(self, name):
        """One of those that `make bench` builds."""
        return self.options.builddir / "tests/bench" / name

    @contextlib.contextmanager
    def start(self, *command, home=None, stdout=subprocess.DEVNULL):
        """Gives the running process, and then waits for it to succeed. `home` is its folder too."""
        home = home or self.home
        words = [str(word) for word in command]
        environment = {"HOME": str(home), "PATH": f"{self.options.bindir}:/usr/bin:/bin", "LC_ALL": "C",
                       "PYTHONHASHSEED": "0"}
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            process = subprocess.Popen(words, cwd=home, env=environment, start_new_session=True, text=True,
                                       stdin=subprocess.DEVNULL, stdout=stdout, stderr=errors)
            try:
                yield process
                process.wait()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)
                    process.communicate()
            if process.returncode != 0:
                errors.seek(0)
                raise Failure(f"status {process.returncode} from {shlex.join(words)}\n{errors.read()}")

    def run(self, *command, home=None):
        """Gives its output."""
        with self.start(*command, home=home, stdout=subprocess.PIPE) as process:
            return process.communicate()[0]

    def timed(self, file, *command):
        """A command that runs this one and leaves its Usage in the file."""
        return [self.scratch / "timed", file, *command]

    def time(self, *command, home=None, limit=None):
        """Gives its Usage, and stops it after `limit` seconds. The output goes to /dev/null."""
        file = self.scratch / "usage"
        try:
            with self.start(*self.timed(file, *command), home=home) as process:
                process.wait(limit)
        except subprocess.TimeoutExpired:
            return Usage(limit, math.nan, math.nan)
        return Usage.read(file)

    def interleave(self, trials, rounds):
        """Calls each function of a dictionary once a round, and gives the lists of their results.

        The order changes from round to round, so that none always runs first or after the same one."""
        results = {key: [] for key in trials}
        keys = list(trials)
        for number in range(self.options.rounds or (1 if self.options.quick else rounds)):
            first = number % len(keys)
            for key in (keys[first:] + keys[:first])[::-1 if number % 2 else 1]:
                results[key].append(trials[key]())
        return results

    def interleaved_medians(self, trials, rounds):
        return {key: medians(results) for key, results in self.interleave(trials, rounds).items()}
