"""A recorder that has fallen behind unwinds on several threads, and gets the same stacks."""

import os
from pathlib import Path

import pytest

from .support.freezer import stopped, threads_of
from .support.shell import finish, go_on_until_ready, wait_until
from .support.stacks import TRUNCATED, assert_always_through, folded, through

pytestmark = [pytest.mark.root, pytest.mark.sanitized,
              pytest.mark.skipif(os.cpu_count() < 2, reason="needs two CPUs")]


def record_behind(shell, script, *options):
    """The script runs twice. The recorder learns its code the first time, and is stopped for the second."""
    twice = f"unset WORKLOAD_WAITS; {script}; echo ready; read go; {script}; echo ready; cat"
    with shell.start_waiting("operf", *options, "--frequency=4000", "sh", "-c", twice) as operf:
        with stopped(operf.pid):
            go_on_until_ready(operf)
        wait_until(lambda: any(Path(f"/proc/{tid}/comm").read_text() == "opkin-unwind\n"
                               for tid in threads_of(operf.pid)), "a second thread unwinds")
        finish(operf)
    return folded(shell)


def test_a_library_that_replaces_another_keeps_its_own_stacks(shell, workloads):
    first, second = (workloads.build("libbusy.c", "-shared", "-fPIC", f"-Din_library={name}")
                     for name in ("in_a", "in_b"))
    stacks = record_behind(shell, f"{workloads.build('dl_same_addr.c')} 150 {first} {second} >/dev/null", "-g")
    for function in ("in_a", "in_b"):
        assert_always_through(stacks, "main", "load_and_run", function)
    assert through(stacks, "in_a") / through(stacks, "load_and_run") == pytest.approx(0.75, abs=0.05)


def test_the_depth_still_holds(shell, basic):
    stacks = record_behind(shell, f"{basic} 150", "--callgraph=2")
    assert through(stacks, TRUNCATED, "main", "hot75") > 0.97 * through(stacks, "hot75") > 2000
    assert max(map(len, stacks)) == len(["basic", TRUNCATED, "main", "hot75"])
