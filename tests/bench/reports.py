"""How long one waits for a report."""

import functools
import shutil
from typing import NamedTuple

from .profilers import Opkin, Perf
from .recording import recording_of
from .tables import Table, against, duration, noting_losses
from .workbench import FREQUENCY, Failure


class Contest(NamedTuple):
    ours: list
    theirs: str
    target: float
    stacks: bool = False
    is_slow: bool = False  # perf's is then timed only once.


CONTESTS = [
    Contest(["opreport -l"], "perf report --stdio --sort dso,sym", 0.5),
    Contest(["opreport -l -d -g", "opannotate --source"], "perf report --stdio --sort srcline", 0.01,
            is_slow=True),
    Contest(["opreport --format=folded"], "perf script --no-inline", 0.15, stacks=True),
]


def time_report(bench, command, folder):
    """Of the recording in `folder`. That is also HOME, so a cache would have to appear there."""
    def files():
        return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}

    before = files()
    usage = bench.time(*command.split(), home=folder)
    if files() != before:
        raise Failure(f"`{command}` changed its session or HOME, which could speed up the next round")
    return usage


def patience(bench):
    """The seconds after which a report of perf's is stopped. By source line, it can take many minutes."""
    return 2 if bench.options.quick else 30


def comparison(bench, ours, theirs, target, counts):
    """The cells from perf's time on."""
    if theirs < patience(bench):
        return duration(theirs), *against(ours, theirs, target, counts)
    ratio, target_cell, met = against(ours, theirs, target, counts)
    met = met if ours <= target * theirs else "unknown"
    return f"over {patience(bench)} s", f"under {ratio}", target_cell, met


def rows_of(bench, workload, contest):
    ours, theirs = (recording_of(bench, workload, kind(contest.stacks)) for kind in (Opkin, Perf))
    counts = Opkin(contest.stacks).counts(bench, ours)
    trials = {command: functools.partial(time_report, bench, command, ours) for command in contest.ours}
    rival = functools.partial(bench.time, *contest.theirs.split(), home=theirs, limit=patience(bench))
    trials[contest.theirs] = functools.cache(rival) if contest.is_slow else rival
    usage = bench.interleaved_medians(trials, 3 if contest.stacks else 7)
    return [[workload.name, f"`{command}`", noting_losses(duration(usage[command].wall), counts),
             f"`{contest.theirs.replace(' --stdio', '')}`",
             *comparison(bench, usage[command].wall, usage[contest.theirs].wall, contest.target, counts)]
            for command in contest.ours]


def measure(bench):
    rows = [row for workload in bench.workloads for contest in CONTESTS
            for row in rows_of(bench, workload, contest)]
    return Table(["Workload", "Report", "Time", "Against", "Time", "Ratio", "Target", "Met"], rows)


def import_rows(bench, workload):
    folder = bench.new_folder()
    # With -z it records no build IDs unless asked, and the kernel would go without names.
    *record, _ = Perf(stacks=True).command(FREQUENCY)
    bench.run(*record, "--buildid-mmap", "--", *workload.whole, home=folder)
    samples = Perf(stacks=True).counts(bench, folder).kept

    def ours():
        """Into a new session directory each time, so that the images are copied again."""
        usage = bench.time("sh", "-c", "opimport perf.data && opreport --format=folded", home=folder)
        stored = Opkin(stacks=True).counts(bench, folder).kept
        shutil.rmtree(folder / "oprofile_data")
        if stored != samples:
            raise Failure(f"opimport stored {stored} of perf's {samples} samples")
        return usage

    def rival(command):
        return functools.partial(bench.time, *command.split(), home=folder, limit=patience(bench))

    # Folded stacks name inlined functions, as perf does by default. That is slow, so it is timed only once.
    rivals = {"perf script": functools.cache(rival("perf script")),
              "perf script --no-inline": rival("perf script --no-inline")}
    usage = bench.interleaved_medians({"ours": ours} | rivals, 7)
    return [[workload.name, f"{samples:,}", duration(usage["ours"].wall), f"`{command}`",
             *comparison(bench, usage["ours"].wall, usage[command].wall, 0.33, None)] for command in rivals]


def measure_import(bench):
    return Table(["Workload", "Samples", "Import and report", "Against", "Time", "Ratio", "Target", "Met"],
                 [row for workload in bench.workloads for row in import_rows(bench, workload)])
