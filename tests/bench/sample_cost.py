"""What one sample costs the program and the recorder together, against the bare timer interrupt."""

import functools
import statistics
from pathlib import Path
from typing import NamedTuple

from .profilers import Counts, Opkin, Perf, kind_of
from .tables import Table, against, duration, microseconds, percent, times
from .workbench import Failure, Usage, medians

SLOW = 100  # Hz. A run at this rate has a recorder's fixed costs, and next to no samples.
FAST = {False: 40_000, True: 20_000}  # Hz, without and with stacks.
TARGET = {False: 1.25, True: 2.5}
FLOOR = None  # In place of a profiler.


class Run(NamedTuple):
    program: float  # CPU seconds.
    recorder: float
    kept: float
    missed: float


def run_floor(bench, command, frequency):
    with bench.brief_folder() as folder:
        periods = bench.run(bench.scratch / "floor", frequency, *bench.timed("usage", *command), home=folder)
        return Run(Usage.read(folder / "usage").cpu, 0, int(periods), 0)


def run(bench, command, profiler, frequency):
    if profiler is FLOOR:
        return run_floor(bench, command, frequency)
    with bench.brief_folder() as folder:
        both = bench.time(*profiler.command(frequency), *bench.timed("usage", *command), home=folder)
        program = Usage.read(folder / "usage")
        return Run(program.cpu, both.cpu - program.cpu, *profiler.counts(bench, folder))


class Costs:
    """The runs of one workload, by profiler and frequency."""

    def __init__(self, bench, command):
        profilers = [kind(stacks) for stacks in FAST for kind in (Opkin, Perf)]
        # The runs that are compared stand next to each other, as a machine's speed drifts.
        keys = [key for stacks, fast in FAST.items() for key in [
            (Perf(stacks), SLOW), (Opkin(stacks), SLOW), (FLOOR, fast), (Opkin(stacks), fast),
            (Perf(stacks), fast)]]
        bench.run(*command)  # Fills the page cache.
        self.runs = bench.interleave({key: functools.partial(run, bench, command, *key) for key in keys}, 5)
        self.undisturbed = medians([each for profiler in profilers for each in self.runs[profiler, SLOW]])

    def fixed(self, profiler):
        return 0 if profiler is FLOOR else medians(self.runs[profiler, SLOW]).recorder

    def of_a_sample(self, profiler, frequency):
        """For each round, the program's and the recorder's seconds. Only the samples that were kept count."""
        return [((each.program - self.undisturbed.program) / (each.kept - self.undisturbed.kept),
                 (each.recorder - self.fixed(profiler)) / (each.kept - self.undisturbed.kept))
                for each in self.runs[profiler, frequency]]

    def missed_share(self, profiler, frequency):
        runs = self.runs[profiler, frequency]
        return Counts(sum(each.kept for each in runs), sum(each.missed for each in runs)).missed_share


def is_lost_in_noise(totals, floors):
    total, floor = statistics.median(totals), statistics.median(floors)
    return floor <= 0 or total < 0.9 * floor  # Nothing is cheaper than the floor.


def judge(totals, floors, target):
    """The last three cells, from the costs of each round."""
    if is_lost_in_noise(totals, floors):
        return "", "", "**void**"
    total, floor = statistics.median(totals), statistics.median(floors)
    if target is None:
        return times(total / floor), "", ""
    ratio, target_cell, met = against(total, floor, target)
    rounds_agree = len({ours <= target * least for ours, least in zip(totals, floors)}) == 1
    return ratio, target_cell, met if rounds_agree else f"{met}; rounds differ"


def rows_of(costs, stacks):
    frequency = FAST[stacks]
    floors = [sum(parts) for parts in costs.of_a_sample(FLOOR, frequency)]
    for profiler in (FLOOR, Opkin(stacks), Perf(stacks)):
        rounds = costs.of_a_sample(profiler, frequency)
        totals = [sum(parts) for parts in rounds]
        total = statistics.median(totals)
        together = f"{microseconds(total)} ({min(totals) * 1e6:.1f} to {max(totals) * 1e6:.1f})"
        if profiler is FLOOR:
            yield ["floor", together, *[""] * 6]
            continue
        if is_lost_in_noise(totals, floors):
            together += ", lost in noise"
        judgement = judge(totals, floors, TARGET[stacks] if isinstance(profiler, Opkin) else None)
        yield [profiler.name, together, microseconds(statistics.median(part for _, part in rounds)),
               duration(costs.fixed(profiler)), percent(costs.missed_share(profiler, frequency)), *judgement]


def measure(bench):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    if limit < 1.25 * max(FAST.values()):
        raise Failure(f"kernel.perf_event_max_sample_rate is {limit}, which would throttle the floor\n"
                      "  Its default will do: sysctl kernel.perf_event_max_sample_rate=100000")
    rows = []
    for workload in bench.workloads:
        costs = Costs(bench, workload.part)
        rows += [[workload.name, kind_of(stacks), *row] for stacks in FAST for row in rows_of(costs, stacks)]
    return Table(["Workload", "Samples", "Recorder", "Per sample (range)", "In the recorder", "Fixed",
                  "Missed", "Ratio", "Target", "Met"], rows)
