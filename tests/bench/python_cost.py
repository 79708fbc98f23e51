"""What Python's frames add to a sample, by the gaps that a spinning thread sees."""

import functools
import shutil
from typing import NamedTuple

from live.support.conda import install
from live.support.pythons import DEBIAN, unknown_python

from .tables import Table, microseconds, percent, verdict
from .workbench import FREQUENCY, HERE, Failure, Usage

TARGET = 5e-6
WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin"]


class Run(NamedTuple):
    gap: float  # The median, in seconds.
    lost: float  # The share of the time.
    recorder: float  # CPU seconds.


def run(bench, profiler, *command):
    both, program = bench.scratch / "both", bench.scratch / "program"
    output = bench.run(*bench.timed(both, *profiler), *bench.timed(program, *command))
    (line,) = [line for line in output.splitlines() if line[:1].isdigit()]
    return Run(*map(float, line.split()), Usage.read(both).cpu - Usage.read(program).cpu)


def run_py_spy(bench, py_spy, *command):
    # It may fail when it finds that its command has ended.
    output = bench.run("sh", "-c", '"$@"; true', "sh", py_spy, "record", "--rate=1000", "--format=raw",
                       "--output=spied", "--", *command)
    (line,) = [line for line in output.splitlines() if line[:1].isdigit()]
    return Run(*map(float, line.split()), 0)


def measure(bench):
    if not shutil.which("micromamba"):
        raise Failure("it needs micromamba, to fetch py-spy")
    py_spy = install("py-spy") / "bin/py-spy"
    bench.run("gcc", "-O2", "-o", bench.scratch / "gaps", HERE / "gaps.c")
    length = 0.05 if bench.options.quick else 2
    script = HERE / "workloads/gaps.py"
    pythons = {"read": [DEBIAN], "unread": unknown_python(bench.scratch)}
    fast = ["operf", "-g", "--event=cpu-clock", f"--frequency={FREQUENCY}"]
    trials = {
        **{(name, seconds): (run, fast, *python, script, seconds)
           for name, python in pythons.items() for seconds in (length / 4, length)},
        "native": (run, fast, bench.scratch / "gaps", length / 2),
        "no BPF": (run, WITHOUT_BPF + fast, bench.scratch / "gaps", length / 2),
        "alone": (run, [], DEBIAN, script, length),
        "operf": (run, ["operf", "-g", "--event=cpu-clock"], DEBIAN, script, length),
        "py-spy": (run_py_spy, py_spy, DEBIAN, script, length)}
    runs = bench.interleaved_medians({key: functools.partial(function, bench, *arguments)
                                      for key, (function, *arguments) in trials.items()}, 5)

    def in_recorder(name):
        """A short run has the same fixed costs as a long one."""
        return (runs[name, length].recorder - runs[name, length / 4].recorder) / (0.75 * length * FREQUENCY)

    gaps = [runs[name, length].gap for name in ("unread", "read")]
    recorder = [in_recorder(name) for name in ("unread", "read")]
    added = gaps[1] - gaps[0] + max(recorder[1] - recorder[0], 0)  # The second is noisy.
    slowed = [runs[name].lost - runs["alone"].lost for name in ("py-spy", "operf")]
    return Table(["Measure", "Against", "Theirs", "Ours", "Target", "Met"], [
        ["A Python sample, in the program", "its frames unread", *map(microseconds, gaps), "", ""],
        ["The same, in the recorder", "its frames unread", *map(microseconds, recorder), "", ""],
        ["Added by 20 Python frames", "", "", microseconds(added), microseconds(TARGET),
         verdict(added < TARGET)],
        ["The program's time lost at 1 kHz", "py-spy", *map(percent, slowed), "less",
         verdict(slowed[1] < slowed[0])],
        ["A C sample, in the program", "no BPF at all", *(microseconds(runs[name].gap)
                                                          for name in ("no BPF", "native")), "", ""]])
