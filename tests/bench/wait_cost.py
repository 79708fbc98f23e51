"""What --wall costs a context switch, a database and a host of sleeping threads."""

import contextlib
import os
import re
import shutil
import signal
import statistics
import subprocess
import time

from live.support.postgres import running_postgres

from .daemon_cost import cpu_seconds
from .tables import Table, figure, microseconds, percent, verdict
from .workbench import HERE, Failure

OFFCPUTIME = "/usr/sbin/offcputime"
SWITCH_TARGET = 0.6e-6
PGBENCH_TARGET = 0.03
SLEEPERS_TARGET = 0.01


@contextlib.contextmanager
def watching(bench, tool, pids):
    """Gives the profiler's pid. offcputime can be confined to only one process, so it gets the first."""
    if tool is None:
        yield None
        return
    command = [OFFCPUTIME, "-p", pids[0], 3600] if tool == "offcputime" else [
        "operf", tool, f"--pid={','.join(map(str, pids))}"]
    with bench.brief_folder() as home, bench.start(*command, home=home) as profiler:
        time.sleep(0.5)
        yield profiler.pid
        profiler.send_signal(signal.SIGINT)


@contextlib.contextmanager
def waiting(*command):
    with subprocess.Popen([str(word) for word in command], env={"WORKLOAD_WAITS": "1"}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def switch_time(bench, program, tool):
    rounds = bench.scaled(100_000)
    with waiting("/usr/bin/taskset", "-c", min(os.sched_getaffinity(0)), program, "switches",
                 rounds) as process, \
            watching(bench, tool, [process.pid]):
        return int(process.communicate("\n")[0]) / 1e9 / (2 * rounds)


def throughput(bench, server, tool):
    pgbench = server.client("pgbench", "--client=4", "--no-vacuum", "--time=3", "--progress=1")
    with watching(bench, tool if tool != "offcputime" else None, [server.pid()]), \
            subprocess.Popen(pgbench, env={"PGOPTIONS": "-c synchronous_commit=off"}, text=True,
                             stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process, \
            watching(bench, tool if tool == "offcputime" else None, [process.pid]):
        rates = re.findall(r"([\d.]+) tps", process.communicate()[1])
    return float(rates[-1])  # The first second includes attaching.


def sleepers_share(bench, program):
    span = 0.2 if bench.options.quick else 5
    with waiting(program, "sleepers", 2000) as process, watching(bench, "--wall", [process.pid]) as pid:
        time.sleep(1.5)  # The first sweep copies every stack.
        before = cpu_seconds(pid)
        time.sleep(span)
        return (cpu_seconds(pid) - before) / span


def measure(bench):
    if not shutil.which(OFFCPUTIME) or not os.path.isdir("/usr/lib/postgresql"):
        raise Failure("it needs libbpf-tools and postgresql; run ./bootstrap bench")
    program = bench.scratch / "wait_kinds"
    bench.run("gcc", "-O2", "-pthread", "-o", program, HERE.parent / "workloads/wait_kinds.c")
    tools = [None, "--event=cpu-clock", "--wall", "offcputime"]

    def medians(trial, rounds):
        results = bench.interleave({tool: lambda tool=tool: trial(tool) for tool in tools}, rounds)
        return [statistics.median(results[tool]) for tool in tools]

    alone, *switches = medians(lambda tool: switch_time(bench, program, tool), 7)
    bench.scratch.chmod(0o755)
    with running_postgres(bench.new_folder()) as server:
        full_rate, *rates = medians(lambda tool: throughput(bench, server, tool), 7)
    added = [seconds - alone for seconds in switches]
    losses = [1 - rate / full_rate for rate in rates]
    share = sleepers_share(bench, program)
    return Table(["Measure", "Unprofiled", "`operf`", "`operf --wall`", "offcputime", "Target", "Met"], [
        ["Added to a context switch", microseconds(alone), *map(microseconds, added),
         microseconds(SWITCH_TARGET), verdict(added[1] < SWITCH_TARGET)],
        ["pgbench's throughput lost", f"{figure(full_rate)} tps", *map(percent, losses),
         percent(PGBENCH_TARGET),
         verdict(losses[1] < PGBENCH_TARGET)],
        ["Share of a CPU, for 2,000 sleeping threads", "", "", percent(share), "", percent(SLEEPERS_TARGET),
         verdict(share < SLEEPERS_TARGET)]])
