"""The daemon's memory under load, and its CPU time when there is nothing to sample."""

import contextlib
import re
import time
from pathlib import Path
from typing import NamedTuple

from live.support.cgroup import Cgroup, cgroup_mount

from .profilers import session_counts
from .tables import Table, noting_losses, percent, size, verdict
from .workbench import FREQUENCY, Failure

MEMORY_TARGET = {False: 32_000_000, True: 96_000_000}  # Without and with stacks.
IDLE_TARGET = 0.001
SCOPE = {False: "flat, the machine", True: "stacks, a cgroup"}
RINGS = ("anon_inode:[perf_event]", "anon_inode:bpf-map")


class Daemon(NamedTuple):
    pid: int
    session_dir: Path
    entry: list  # Runs a command where the daemon samples it.


@contextlib.contextmanager
def running_daemon(bench, stacks, *more):
    """Stacks can hold secrets, so they are taken only in a cgroup of our own."""
    home = bench.new_folder()
    session_dir = home / "session"
    control = ["opcontrol", f"--session-dir={session_dir}"]
    settings, entry = ["--driver=perf", "--event=cpu-clock", f"--frequency={FREQUENCY}", *more], []
    with contextlib.ExitStack() as cleanup:
        if stacks:
            if cgroup_mount() is None:
                raise Failure("there is no cgroup version 2 tree, in which to record stacks")
            cgroup = Cgroup()
            cleanup.callback(cgroup.remove)
            settings += ["--callgraph=65535", f"--cgroup={cgroup.folder}"]
            entry = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup.folder]
        cleanup.callback(bench.run, *control, "--shutdown", home=home)
        bench.run(*control, *settings, "--start", home=home)
        yield Daemon(int((session_dir / "lock").read_text()), session_dir, entry)


def peak_beyond_rings(pid):
    """And the rings' length. Only what the kernel counts of them as resident is taken off the peak."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    mappings = re.findall(r"^[0-9a-f]+-[0-9a-f]+ ([^\n]*)\nSize: +(\d+).*?^Rss: +(\d+)",
                          Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE | re.DOTALL)
    rings = [(int(length), int(resident)) for title, length, resident in mappings if title.endswith(RINGS)]
    return 1024 * (peak - sum(resident for _, resident in rings)), 1024 * sum(length for length, _ in rings)


def peak_under(bench, daemon, *command):
    """Some kernels make a ring resident as it fills, so the last reading alone could hide an early peak."""
    readings = []
    with bench.start(*daemon.entry, *command) as load:
        while load.poll() is None:
            readings.append(peak_beyond_rings(daemon.pid))
            time.sleep(0.1)
    bench.run("opcontrol", f"--session-dir={daemon.session_dir}", "--dump")
    return max([*readings, peak_beyond_rings(daemon.pid)])


def memory_row(bench, workload, stacks):
    with running_daemon(bench, stacks) as daemon:
        peak, rings = peak_under(bench, daemon, *workload.whole)
    counts = session_counts(bench, daemon.session_dir)
    target = MEMORY_TARGET[stacks]
    return [workload.name, SCOPE[stacks], size(rings), noting_losses(size(peak), counts),
            f"{target // 10**6} MB", verdict(peak <= target, counts)]


def measure_memory(bench):
    return Table(["Workload", "Recording", "Rings", "Other memory", "Target", "Met"],
                 [memory_row(bench, workload, stacks) for workload in bench.workloads for stacks in SCOPE])


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond. The clock's number is that of clock_getcpuclockid()."""
    return time.clock_gettime(~pid << 3 | 2)


def machine_ticks():
    """Those that were busy, and all."""
    user, nice, system, idle, waiting, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    busy = user + nice + system + irq + softirq
    return busy, busy + idle + waiting


def idle_row(bench, stacks):
    settling, span = (0, 0.2) if bench.options.quick else (2, 10)
    with running_daemon(bench, stacks) as daemon:
        def clocks():
            return time.monotonic(), cpu_seconds(daemon.pid), *machine_ticks()

        time.sleep(settling)
        before = clocks()
        time.sleep(span)
        wall, cpu, busy, ticks = (end - start for start, end in zip(before, clocks()))
    return [SCOPE[stacks], percent(busy / ticks), percent(cpu / wall), f"{IDLE_TARGET:.1%}",
            verdict(cpu / wall < IDLE_TARGET)]


def measure_idle(bench):
    return Table(["Recording", "Machine busy", "Share of one CPU", "Target", "Met"],
                 [idle_row(bench, stacks) for stacks in SCOPE])
