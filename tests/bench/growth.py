"""How time, memory and space grow with the job, on replayed records and generated sessions."""

import contextlib
import functools
import itertools
import os

from .pipeline import flags, replay
from .profilers import Opkin, kind_of
from .reports import time_report
from .tables import Table, duration, size, times, verdict
from .workbench import FREQUENCY, INTERPRETER, bytes_in

# What is ten times as large in each job.
JOBS = {
    "base": (),
    "10x duration": ("samples", "seconds"),
    "10x tasks": ("tasks",),
    "10x images": ("images",),
    "10x all three": ("samples", "seconds", "tasks", "images"),
}

WHEN_COMPACTED = {"At its end": [], "A day later": ["--later=86400"]}


def counts_of(bench, base, job):
    return {name: bench.scaled(count) * (10 if name in JOBS[job] else 1) for name, count in base.items()}


def growth_rows(subject, results):
    """`results` has the seconds and the bytes of each job."""
    base_time, base_memory = results["base"]
    yield [subject, "base", duration(base_time), "", size(base_memory), "", "", ""]
    for job, (time, memory) in list(results.items())[1:]:
        most = max(time / base_time, memory / base_memory)
        yield ["", job, duration(time), times(time / base_time), size(memory), times(memory / base_memory),
               "10x", "within a tenth" if 10 < most <= 11 else verdict(most <= 10)]


def growth_table(rows):
    return Table(["Of", "Job", "Time", "Grew", "Peak memory", "Grew", "Target", "Met"], rows)


def measure_recorder(bench):
    rows = []
    for stacks, samples in [(False, 500_000), (True, 40_000)]:
        base = {"samples": samples, "tasks": 100, "images": 20}
        results = bench.interleaved_medians(
            {job: functools.partial(replay, bench, stacks, **counts_of(bench, base, job)) for job in JOBS}, 3)
        rows += growth_rows(kind_of(stacks),
                            {job: (result.cpu_seconds, result.peak_rss) for job, result in results.items()})
    return growth_table(rows)


@contextlib.contextmanager
def generated(bench, *arguments):
    """Gives a folder in which the reports find a generated session."""
    with bench.brief_folder() as folder:
        bench.run(bench.program("generate"), folder / "oprofile_data", *arguments)
        yield folder


def measure_reports(bench):
    base = {"samples": 500_000, "seconds": 250, "tasks": 1000, "images": 20}
    rows = []
    with contextlib.ExitStack() as sessions:
        folders = {job: sessions.enter_context(generated(bench, *flags(**counts_of(bench, base, job))))
                   for job in JOBS}
        for command in ("opreport -l", "opreport --tree"):
            results = bench.interleaved_medians(
                {job: functools.partial(time_report, bench, command, folders[job]) for job in JOBS}, 3)
            rows += growth_rows(f"`{command}`",
                                {job: (usage.wall, usage.peak_rss) for job, usage in results.items()})
    return growth_table(rows)


def span(seconds):
    return f"{seconds / 60:.3g} min" if seconds < 3600 * 2 else f"{seconds / 3600:.3g} h"


def aged_bytes(bench, stacks, rounds):
    """Of so many rounds of the interpreter, once all of their recording is in the last tier."""
    profiler = Opkin(stacks)
    modules = 1 if bench.options.quick else 60
    with bench.brief_folder() as folder:
        bench.run(*profiler.command(FREQUENCY), *INTERPRETER.whole, rounds, modules, home=folder)
        bench.run(*profiler.command(FREQUENCY), "--append", "--coarsen=1s,1s", "sleep", "5", home=folder)
        return profiler.sample_bytes(folder)


def measure_compacted(bench):
    def growth(short, long):
        return [times(long / short), "3x", verdict(long < 3 * short)]

    def compacted_bytes(rate, seconds, when):
        seconds = bench.scaled(seconds)
        counts = flags(samples=rate * seconds, seconds=seconds, images=20, tasks=100 + seconds // 10)
        with generated(bench, *counts, "--compact", *WHEN_COMPACTED[when]) as folder:
            return bytes_in(folder / "oprofile_data/samples")

    rows = []
    for when, rate, durations in [("At its end", FREQUENCY, [60, 600, 6000]),
                                  ("At its end", 100, [3600, 36_000]),
                                  ("At its end", 10, [28_800, 288_000]),
                                  ("A day later", FREQUENCY, [60, 600])]:
        sizes = {seconds: compacted_bytes(rate, seconds, when) for seconds in durations}
        rows += [[f"generated, {rate:,} Hz", when, span(short), size(sizes[short]), span(long),
                  size(sizes[long]), *growth(sizes[short], sizes[long])]
                 for short, long in itertools.pairwise(durations)]
    for stacks in (False, True):
        short, long = (aged_bytes(bench, stacks, rounds) for rounds in (1, 10))
        rows.append([f"interpreter, {kind_of(stacks)}", "Once aged", "1 round", size(short), "10 rounds",
                     size(long), *growth(short, long)])
    return Table(["Load", "Compacted", "Recorded for", "Size", "And for", "Size", "Grew", "Target", "Met"],
                 rows)


def measure_large(bench):
    counts = {"samples": 100_000_000, "tasks": 100_000, "images": 1000}
    commands = ["opreport", "opreport -l", "opreport -l -d -g", "opreport --group-by=process",
                "opreport -l --group-by=process", "opreport -l --format=json", "opreport -l --format=csv",
                "opreport --format=folded", "opreport --tree", "opreport --tree --format=json"]
    with generated(bench, *flags(**{name: bench.scaled(count) for name, count in counts.items()})) as folder:
        os.sync()  # Or writing the session back would take turns with the first reports.
        results = bench.interleaved_medians(
            {command: functools.partial(time_report, bench, command, folder) for command in commands}, 3)
    return Table(["Report", "Time", "Peak memory", "Target", "Met"],
                 [[f"`{command}`", duration(usage.wall), size(usage.peak_rss), "5 s, 1 GB",
                   verdict(usage.wall < 5 and usage.peak_rss < 1e9)] for command, usage in results.items()])
