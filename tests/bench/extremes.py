"""Loads that are far larger than usual in one way each."""

import functools
import sys

from .daemon_cost import peak_under, running_daemon
from .growth import generated
from .pipeline import flags
from .profilers import Opkin
from .reports import time_report
from .tables import Table, duration, percent, size, verdict
from .workbench import FREQUENCY, HERE, Usage, bytes_in


def build(bench, source):
    program = bench.scratch / source.stem
    bench.run("gcc", "-O1", "-pthread", "-o", program, source)
    return program


def new_stacks_row(bench):
    source = bench.scratch / "wide.c"
    source.write_text(bench.run(sys.executable, HERE / "workloads/wide_stacks.py"))
    program = build(bench, source)

    def peak_and_size(seconds):
        with running_daemon(bench, True, "--coarsen=2s,20s") as daemon:
            peak, _ = peak_under(bench, daemon, program, bench.scaled(seconds), 60)
        return peak, bytes_in(daemon.session_dir / "samples")

    results = [peak_and_size(seconds) for seconds in (10, 40)]
    return ["The daemon's peak beyond its rings, if every stack is new",
            *(cell for peak, stored in results for cell in (f"{size(stored)} stored", size(peak))),
            "96 MB", verdict(max(results)[0] <= 96e6)]


def crowd_row(bench):
    program = build(bench, HERE.parent / "workloads/crowd.c")
    profiler = Opkin(stacks=True)

    def missed(threads):
        with bench.brief_folder() as folder:
            bench.run(*profiler.command(FREQUENCY), program, bench.scaled(threads), bench.scaled(20_000),
                      home=folder)
            return profiler.counts(bench, folder).missed_share

    shares = {threads: missed(threads) for threads in (2000, 10_000)}
    return ["Samples lost or shortened, with stacks",
            *(cell for count, share in shares.items() for cell in (f"{count:,} runnable", percent(share))),
            "none", verdict(not any(shares.values()))]


def mappings_row(bench):
    program = build(bench, HERE.parent / "workloads/many_mappings.c")

    def recorder_usage(count):
        with bench.brief_folder() as folder:
            both = bench.time(*Opkin(stacks=True).command(FREQUENCY),
                              *bench.timed("usage", program, bench.scaled(count)), home=folder)
            return both._replace(cpu=both.cpu - Usage.read(folder / "usage").cpu)

    few, many = bench.interleaved_medians(
        {count: functools.partial(recorder_usage, count) for count in (15_000, 60_000)}, 3).values()
    return ["The recorder's CPU time", "15,000 mappings", duration(few.cpu), "60,000 mappings",
            duration(many.cpu), "4x", verdict(many.cpu <= 4 * few.cpu)]


def last_minute_row(bench):
    def session(minutes):
        seconds = bench.scaled(60 * minutes)
        return generated(bench, *flags(samples=1000 * seconds, seconds=seconds, images=20,
                                       tasks=100 + seconds // 10))

    with session(2) as young, session(200) as old:
        short, long = bench.interleaved_medians(
            {folder: functools.partial(time_report, bench, "opreport -l time:-1m..", folder)
             for folder in (young, old)}, 7).values()
    return ["`opreport -l time:-1m..`", "2 minutes stored", duration(short.wall), "200 minutes stored",
            duration(long.wall), "2x", verdict(long.wall < 2 * short.wall)]


def measure(bench):
    return Table(["Measure", "With", "Result", "And with", "Then", "Target", "Met"],
                 [row(bench) for row in (new_stacks_row, crowd_row, mappings_row, last_minute_row)])
