"""Measures opkin beside perf, and prints each figure with its target. A missed target is no failure."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from . import (daemon_cost, extremes, fleet, growth, hardware, pipeline, python_cost, recording, reports,
               sample_cost, view, wait_cost)
from .tables import put_in_page
from .workbench import HERE, WORKLOADS, Failure, Workbench

MEASURES = {
    "cost": ("The cost of a sample", sample_cost.measure),
    "waits": ("The cost of --wall", wait_cost.measure),
    "python": ("The cost of Python's frames", python_cost.measure),
    "pipeline": ("The pipeline alone", pipeline.measure_speed),
    "startup": ("Starting and ending", recording.measure_startup),
    "size": ("Size on disk", recording.measure_size),
    "reports": ("Reports", reports.measure),
    "view": ("The terminal view", view.measure),
    "import": ("Importing perf's recordings", reports.measure_import),
    "memory": ("The daemon's memory", daemon_cost.measure_memory),
    "idle": ("The daemon on an idle machine", daemon_cost.measure_idle),
    "recorder-growth": ("Growth of the recorder", growth.measure_recorder),
    "report-growth": ("Growth of reports", growth.measure_reports),
    "compacted": ("Growth on disk", growth.measure_compacted),
    "large": ("A large session", growth.measure_large),
    "extremes": ("Extreme loads", extremes.measure),
    "fleet": ("A fleet", fleet.measure),
    "saturation": ("Many CPUs", pipeline.measure_saturation),
    "threads": ("Unwinding on several threads", pipeline.measure_threads),
}
PRINTED_ONLY = {"pipeline"}  # The page has the same rates under "saturation".
PACKAGES = {"perf": "linux-perf", "python3-dbg": "python3-dbg", "addr2line": "binutils"}  # By command.


def absolute(text):
    return Path(text).resolve()


def parse_options():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("measures", nargs="*", metavar="MEASURE",
                        help=f"any of {', '.join(MEASURES)}; by default all")
    parser.add_argument("--rounds", type=int, metavar="N", help="in place of each measure's own number")
    parser.add_argument("--workload", choices=[load.name for load in WORKLOADS], help="only this one")
    parser.add_argument("--quick", action="store_true", help="tiny jobs, whose figures mean nothing")
    parser.add_argument("--write", action="store_true", help="put the figures in the page too")
    parser.add_argument("--page", type=absolute, default=HERE.parents[1] / "doc/performance.md")
    parser.add_argument("--bindir", type=absolute, required=True, help="where the commands are installed")
    parser.add_argument("--builddir", type=absolute, required=True, help="the build folder")
    parser.add_argument("--built-with", default="unknown flags", help="the compiler and its flags")
    options = parser.parse_intermixed_args()
    options.measures = " ".join(options.measures).replace(",", " ").split() or list(MEASURES)
    if unknown := [name for name in options.measures if name not in MEASURES]:
        parser.error(f"there is no measure '{unknown[0]}'; choose from {', '.join(MEASURES)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def check_machine():
    if missing := [package for command, package in PACKAGES.items() if not shutil.which(command)]:
        sys.exit("bench: packages are missing\n"
                 f"  Run ./bootstrap bench, or: apt-get install {' '.join(missing)}")
    if os.geteuid() != 0:
        sys.exit("bench: it samples the kernel and runs the daemon, which needs root\n"
                 "  Run ./bootstrap bench, or: make bench SUDO=sudo")


def take(bench, name, title, measure):
    """Says whether that worked."""
    print(f"\n## {title}\n", flush=True)
    start = time.monotonic()
    try:
        table = measure(bench)
        print(f"{table.markdown()}\n\n({name}: {time.monotonic() - start:.0f} s)", flush=True)
        if bench.options.write and name not in PRINTED_ONLY:
            put_in_page(bench.options.page, name, table)
        return True
    except Failure as error:
        print(f"bench: {name}: {error}", file=sys.stderr)
    except Exception:  # One fault must not cost the minutes of all the other measures.
        traceback.print_exc()
    return False


def main():
    options = parse_options()
    check_machine()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))  # So that no daemon is left.
    measures = {"hardware": ("Hardware", hardware.describe)}
    measures |= {name: MEASURES[name] for name in options.measures}
    with tempfile.TemporaryDirectory(prefix="opkin-bench-") as scratch:
        bench = Workbench(options, Path(scratch))
        failed = [name for name, measure in measures.items() if not take(bench, name, *measure)]
    if failed:
        sys.exit(f"bench: could not measure: {', '.join(failed)}")


main()
