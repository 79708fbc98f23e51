"""What a sample costs the program, by the gaps that a spinning thread sees, and the recorder."""

import functools
import statistics
import subprocess
import time
from typing import NamedTuple

from .daemon_cost import cpu_seconds
from .profilers import Counts, Opkin, Perf, kind_of
from .tables import Table, microseconds, noting_losses, times, verdict
from .workbench import FREQUENCY, HERE, medians

TARGET = {False: 1.15, True: 2}  # Of the floor, without and with stacks.
FLOOR = None  # In place of a profiler.


class Run(NamedTuple):
    program: float  # Seconds for each sample.
    recorder: float
    kept: float
    missed: float


def run(bench, profiler):
    """The recorder's time is taken in the middle, apart from what starting and ending cost."""
    settling, span = (0.1, 0.1) if bench.options.quick else (1.5, 3)
    prefix = [bench.scratch / "floor", FREQUENCY] if profiler is FLOOR else profiler.command(FREQUENCY)
    with bench.brief_folder() as folder:
        with bench.start(*prefix, bench.scratch / "gaps", settling + span + 0.3, home=folder,
                         stdout=subprocess.PIPE) as process:
            time.sleep(settling)
            before = cpu_seconds(process.pid)
            time.sleep(span)
            recorder = (cpu_seconds(process.pid) - before) / (span * FREQUENCY)
            (line,) = [line for line in process.communicate()[0].splitlines() if line[:1].isdigit()]
        counts = Counts(1, 0) if profiler is FLOOR else profiler.counts(bench, folder)
        return Run(float(line.split()[0]), recorder, *counts)


def row_of(profiler, runs):
    middle = medians(runs[profiler])
    gaps = [each.program for each in runs[profiler]]
    program = f"{microseconds(middle.program)} ({min(gaps) * 1e6:.1f} to {max(gaps) * 1e6:.1f})"
    if profiler is FLOOR:
        return ["", "floor", program, *[""] * 4]
    ratio = statistics.median((each.program + each.recorder) / floor.program
                              for each, floor in zip(runs[profiler], runs[FLOOR]))
    counts = Counts(middle.kept, middle.missed)
    cells = [kind_of(profiler.stacks), profiler.name, program,
             noting_losses(microseconds(middle.recorder), counts), times(ratio)]
    if isinstance(profiler, Perf):
        return [*cells, "", ""]
    target = TARGET[profiler.stacks]
    if not profiler.stacks:
        return [*cells, f"{target}x", verdict(ratio <= target, counts)]
    is_cheaper = middle.program < medians(runs[Perf(stacks=True)]).program
    return [*cells, f"less than perf; {target}x",
            f"{verdict(is_cheaper, counts)}; {verdict(ratio <= target, counts)}"]


def measure(bench):
    bench.run("gcc", "-O2", "-o", bench.scratch / "gaps", HERE / "gaps.c")
    profilers = [FLOOR, *(kind(stacks) for stacks in TARGET for kind in (Opkin, Perf))]
    runs = bench.interleave({profiler: functools.partial(run, bench, profiler) for profiler in profilers}, 3)
    return Table(["Samples", "Recorder", "In the program (range)", "In the recorder", "Both, of the floor",
                  "Target", "Met"], [row_of(profiler, runs) for profiler in profilers])
