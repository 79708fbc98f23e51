"""The daemon's memory does not grow with what has come and gone. Scale 10 has a million tasks."""

import re
import time
from pathlib import Path

import pytest

from .support.churn import churning
from .support.shell import open_files

ROUNDS = 10
MOST_GROWTH_KIB = 3072


def resident_kib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.alone  # A backlog takes memory, and the storms flood recordings of the machine.
@pytest.mark.timeout(3600)
def test_memory_stays_level(daemon, cgroup, workloads, scale):
    def settled_kib():
        daemon.control("--dump")
        time.sleep(2.1)  # Tasks are remembered for this long after they exit.
        daemon.control("--dump")
        return resident_kib(daemon.pid())

    daemon.control(f"--cgroup={cgroup.folder}", "--frequency=4000", "--start")
    sizes = []
    with churning(cgroup.enter(daemon.shell), workloads) as order:
        for round in range(ROUNDS * scale):
            order("tasks", 10_000)
            order("images", 100)
            order("runtimes", 20)
            order("cgroups", 20, cgroup.folder)
            daemon.control("--dump")
            if (round + 1) % (ROUNDS * scale // 5) == 0 and (scale > 1 or round in (3, ROUNDS - 1)):
                sizes.append(settled_kib())
                print(f"RssAnon after round {round + 1}: {sizes[-1]} KiB")
        held = open_files(daemon.pid())
    daemon.control("--shutdown")
    assert sizes[-1] - sizes[0] < MOST_GROWTH_KIB
    assert sum("/copy-" in path for path in held) < 600
    assert sum("/perf-" in path for path in held) == 0
    assert len(list(daemon.session_dir.glob("images/*"))) > 0.8 * 100 * ROUNDS * scale
