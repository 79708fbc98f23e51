"""The daemon and oppush stay level with everything on at once. SOAK_MINUTES sets for how long."""

import os
import re
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from live.conftest import bindir, cgroup, daemon, fleet, shards, shell  # noqa: F401
from live.support.churn import churning
from live.support.recording import CLOCK
from live.support.shell import open_files

pytestmark = [pytest.mark.root, pytest.mark.alone]

SECONDS = 60 * int(os.environ.get("SOAK_MINUTES", "6"))
ROUND_SECONDS = 8
JAVA = "/usr/bin/java"
STEADY_PYTHON = "import time\nwhile True: sum(n * n for n in range(50_000)); time.sleep(0.2)"


class Reading(NamedTuple):
    daemon_kib: int
    daemon_descriptors: int
    pusher_kib: int
    pusher_descriptors: int
    samples_kib: int
    images: int


def read_use(session_dir, *pids):
    def of_process(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{pid}/fd"))

    while True:
        try:
            size = sum(file.stat().st_size for file in (session_dir / "samples/current").iterdir())
            return Reading(*(figure for pid in pids for figure in of_process(pid)), size // 1024,
                           len(os.listdir(session_dir / "images")))
        except FileNotFoundError:  # A compaction has just replaced it.
            continue


@pytest.mark.timeout(SECONDS + 600)
def test_use_stays_level_and_every_sample_is_accounted_for(daemon, cgroup, fleet, workloads):  # noqa: F811
    inside = cgroup.enter(daemon.shell)
    callers = workloads.build_java("Callers.java")
    daemon.control(f"--cgroup={cgroup.folder}", "--wall", "--separate=kernel", CLOCK, "--coarsen=20s,1d",
                   f"--max-age={SECONDS // 8}s", "--start")
    readings = []
    with (daemon.shell.start("oppush", daemon.option, "--interval=5s", *fleet.targets) as pusher,
          inside.start(sys.executable, "-c", STEADY_PYTHON),
          inside.start(JAVA, *workloads.build_java("Waits.java"), 2000 * SECONDS),
          churning(inside, workloads) as order):
        start = time.monotonic()
        while time.monotonic() < start + SECONDS:
            order("tasks", 200)
            order("images", 4)
            order("runtimes", 2)
            order("cgroups", 2, cgroup.folder)
            inside.run(sys.executable, workloads.sources / "mixed.py", 20)
            inside.run(JAVA, *callers, 20)
            time.sleep(max(0, start + ROUND_SECONDS * (len(readings) + 1) - time.monotonic()))
            readings.append(read_use(daemon.session_dir, daemon.pid(), pusher.pid))
        held = sum("/copy-" in path for path in open_files(daemon.pid()))
    daemon.control("--shutdown")
    fleet.push(daemon.shell, daemon.session_dir)

    quarter = len(readings) // 4
    _, early, _, late = quarters = [
        Reading(*map(statistics.median, zip(*readings[index * quarter:(index + 1) * quarter])))
        for index in range(4)]
    print(*quarters, f"{held} closed libraries are held", sep="\n")
    for name, before, after in zip(Reading._fields, early, late):
        assert after < 1.2 * before + 4, name

    assert 0 < held <= 4 * (30 // ROUND_SECONDS + 3)  # Closed libraries, of about the last half minute.

    local, sent = (report["accounting"] for report in (daemon.report(), daemon.shell.report(fleet.selector)))
    print(local, sent, sep="\n")
    assert local["pruned"] > 4 * local["stored"]
    assert (sent["lost"], sent["missing"], sent["pruned"]) == (0, 0, 0)
    assert sent["stored"] == sent["taken"] == local["stored"] + local["pruned"]
    assert sent["explained_percent"] == pytest.approx(100, abs=5)
