"""How long a recording takes to start and end, and how much it leaves on disk."""

import functools
import shutil
from typing import NamedTuple

from .profilers import Counts, Opkin, Perf, kind_of
from .tables import Table, against, duration, noting_losses, size, times
from .workbench import FREQUENCY


def measure_startup(bench):
    def time_afresh(*command):
        with bench.brief_folder() as folder:
            return bench.time(*command, home=folder)

    commands = {
        "opkin": ["operf", f"--frequency={FREQUENCY}", "true"],
        "perf record": ["perf", "record", f"--freq={FREQUENCY}", "true"],
        "perf record --no-bpf-event": ["perf", "record", "--no-bpf-event", f"--freq={FREQUENCY}", "true"],
    }
    usage = bench.interleaved_medians(
        {name: functools.partial(time_afresh, *command) for name, command in commands.items()}, 5)
    ours, usual, hurried = (usage[name].wall for name in commands)
    return Table(["Against", "`operf true`", "perf", "Ratio", "Target", "Met"], [
        ["`perf record true`", duration(ours), duration(usual), times(ours / usual), "", ""],
        ["The same with `--no-bpf-event`", duration(ours), duration(hurried), *against(ours, hurried, 0.2)],
    ])


def record(bench, workload, profiler):
    """Gives the folder of a new recording, which replaces the last of its kind."""
    folder = bench.new_folder()
    bench.run(*profiler.command(FREQUENCY), *workload.whole, home=folder)
    if last := bench.recordings.get((workload.name, profiler)):
        shutil.rmtree(last)
    bench.recordings[workload.name, profiler] = folder
    return folder


def recording_of(bench, workload, profiler):
    return bench.recordings.get((workload.name, profiler)) or record(bench, workload, profiler)


class Stored(NamedTuple):
    sample_bytes: float
    image_bytes: float
    kept: float
    missed: float


def measure_size(bench):
    def stored(workload, profiler):
        folder = record(bench, workload, profiler)
        return Stored(profiler.sample_bytes(folder), profiler.image_bytes(folder),
                      *profiler.counts(bench, folder))

    rows = []
    for workload in bench.workloads:
        for stacks in (False, True):
            trials = {kind: functools.partial(stored, workload, kind(stacks)) for kind in (Opkin, Perf)}
            ours, theirs = bench.interleaved_medians(trials, 2).values()
            counts = Counts(ours.kept, ours.missed)
            rows.append([
                workload.name, f"{kind_of(stacks)}: {ours.kept:,.0f}; {theirs.kept:,.0f}",
                noting_losses(size(ours.sample_bytes), counts), size(theirs.sample_bytes),
                *against(ours.sample_bytes, theirs.sample_bytes, 0.1, counts),
                size(ours.image_bytes), size(theirs.image_bytes)])
    return Table(["Workload", "Samples of opkin; perf", "`samples/`", "`perf.data`", "Ratio", "Target", "Met",
                  "`images/`", "perf's `.debug/`"], rows)
