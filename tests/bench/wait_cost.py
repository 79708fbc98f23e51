"""What --wall costs a context switch, a database and a host of sleeping threads."""

import bisect
import contextlib
import os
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
    """Gives the profiler's pid, once it has started and has copied the images, which it does only once.

    offcputime can be confined to only one process, so it gets the first."""
    if tool is None:
        yield None
        return
    command = [OFFCPUTIME, "-p", pids[0], 3600] if tool == "offcputime" else [
        "operf", tool, f"--pid={','.join(map(str, pids))}"]
    with bench.start(*command) as profiler:
        time.sleep(0.6)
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


def pause(bench):
    """Gives the span of time that it took."""
    start = time.time()
    time.sleep(0.05 if bench.options.quick else 0.4)
    return start, time.time()


def throughput_losses(bench, server, tools):
    """The share that each tool costs, and its standard error.

    The rate wanders by more than is being measured, so each tool comes and goes during one run of pgbench,
    and each span with it is compared with the spans just before and after."""
    folder = bench.new_folder()
    pgbench = server.client("pgbench", "--client=4", "--no-vacuum", "--time=3600", "--log")
    with subprocess.Popen(pgbench, env={"PGOPTIONS": "-c synchronous_commit=off"}, cwd=folder,
                          stdout=subprocess.DEVNULL) as process:
        time.sleep(1)
        alone = [pause(bench)]

        def trial(tool):
            with watching(bench, tool, [process.pid if tool == "offcputime" else server.pid()]):
                watched = pause(bench)
            alone.append(pause(bench))
            return watched, *alone[-2:]

        try:
            spans = bench.interleave({tool: lambda tool=tool: trial(tool) for tool in tools}, 24)
        finally:
            process.send_signal(signal.SIGALRM)  # As when its time is up.
    (log,) = folder.iterdir()
    ends = sorted(int(line.split()[4]) + int(line.split()[5]) / 1e6 for line in log.open())

    def rate(span):
        return (bisect.bisect(ends, span[1]) - bisect.bisect(ends, span[0])) / (span[1] - span[0])

    usual = statistics.mean(map(rate, alone))
    losses = [[((rate(before) + rate(after)) / 2 - rate(watched)) / usual
               for watched, before, after in spans[tool]] for tool in tools]
    return usual, [(statistics.mean(each), statistics.pstdev(each) / len(each) ** 0.5) for each in losses]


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

    times = bench.interleave({tool: lambda tool=tool: switch_time(bench, program, tool) for tool in tools}, 9)
    alone, *switches = [statistics.median(times[tool]) for tool in tools]
    bench.scratch.chmod(0o755)
    with running_postgres(bench.new_folder()) as server:
        full_rate, losses = throughput_losses(bench, server, tools[1:])
    added = [seconds - alone for seconds in switches]
    share = sleepers_share(bench, program)
    return Table(["Measure", "Unprofiled", "`operf`", "`operf --wall`", "offcputime", "Target", "Met"], [
        ["A context switch, and what is added", microseconds(alone), *map(microseconds, added),
         microseconds(SWITCH_TARGET), verdict(added[1] < SWITCH_TARGET)],
        ["pgbench's throughput, and the share lost", f"{figure(full_rate)} tps",
         *(f"{100 * loss:.1f} ± {100 * error:.1f}%" for loss, error in losses),
         percent(PGBENCH_TARGET), verdict(losses[1][0] < PGBENCH_TARGET)],
        ["Share of a CPU, for 2,000 sleeping threads", "", "", percent(share), "", percent(SLEEPERS_TARGET),
         verdict(share < SLEEPERS_TARGET)]])
