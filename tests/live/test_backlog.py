"""A recorder that has fallen behind unwinds on several threads, and gets the same stacks."""

import os
from pathlib import Path

import pytest

from .support.freezer import stopped, threads_of
from .support.recording import CLOCK
from .support.stacks import TRUNCATED, assert_always_through, folded, through

pytestmark = [pytest.mark.root, pytest.mark.sanitized,
              pytest.mark.skipif(os.cpu_count() < 2, reason="needs two CPUs")]


def record_behind(daemon, cgroup, depth, *command):
    daemon.control(f"--cgroup={cgroup.name}", CLOCK, "--frequency=4000", f"--callgraph={depth}",
                   "--stack-size=4k", "--cpu-buffer-size=7000", "--start")
    with stopped(daemon.pid()):
        cgroup.enter(daemon.shell).run(*command)
    daemon.control("--dump")
    assert "opkin-unwind\n" in {Path(f"/proc/{tid}/comm").read_text() for tid in threads_of(daemon.pid())}
    daemon.control("--shutdown")
    return folded(daemon.shell, daemon.option)


def test_a_library_that_replaces_another_keeps_its_own_stacks(daemon, cgroup, workloads):
    libraries = (workloads.build("libbusy.c", "-shared", "-fPIC", f"-Din_library={name}")
                 for name in ("in_a", "in_b"))
    stacks = record_behind(daemon, cgroup, 64, workloads.build("dl_same_addr.c"), 200, *libraries)
    for function in ("in_a", "in_b"):
        assert_always_through(stacks, "main", "load_and_run", function)
    assert through(stacks, "in_a") / through(stacks, "load_and_run") == pytest.approx(0.75, abs=0.05)


def test_the_depth_still_holds(daemon, cgroup, basic):
    stacks = record_behind(daemon, cgroup, 2, basic, 200)
    assert through(stacks, TRUNCATED, "outer", "hot75") > 0.9 * through(stacks, "hot75") > 1500, stacks
