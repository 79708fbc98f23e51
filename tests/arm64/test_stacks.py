"""Unwinding and naming arm64's code."""

import pytest

from live.support.stacks import (TRUNCATED, assert_always_through, assert_answers_of_mixed_py, folded,
                                 through, whole)
from live.support.waits import MS, assert_answers_of_waits_c, wait_in

from .support import Hardware, driver_and_more, each_driver


@pytest.fixture(scope="module", params=["perf", pytest.param("module", marks=pytest.mark.long)])
def recorded(request, guests, programs):
    """Each program runs under its own name."""
    runs = {"bare_calls": 150, "signed_calls": 150, "calls_without_tables": 150, "vdso": 60, "fibers": 60,
            "signal_frames": 30, "large_frames": "120 huge"}
    script = "".join(f"ln -s {getattr(programs, name)} {name}; ./{name} {arguments}; "
                     for name, arguments in runs.items())
    with guests.lend(Hardware()) as guest:
        guest.run("operf", "-g", f"--driver={request.param}", "--frequency=2000", "sh", "-c",
                  f"{script} ln -s {programs.signal_frames} other_stack; ./other_stack 30 on-another-stack")
        return folded(guest)


def stacks_of(recorded, name):
    return type(recorded)({stack: count for stack, count in recorded.items() if stack[0] == name[:15]})


@pytest.mark.parametrize("name", ["bare_calls", "signed_calls", "calls_without_tables"])
def test_leaves_prologues_epilogues_and_stubs(recorded, name):
    stacks = stacks_of(recorded, name)
    callers = ("small", "aligned", "variable")
    for function in callers:
        assert through(whole(stacks), "main", "loop", function) == through(whole(stacks), function) > 0
    assert sum(through(stacks, caller, "tiny") for caller in callers) == through(stacks, "tiny") > 0
    assert not {stack for stack in stacks if TRUNCATED in stack and {*callers, "tiny"} & set(stack)}
    assert through(stacks, "main", "loop", "small", "strlen@plt") == through(stacks, "strlen@plt") > 0


@pytest.mark.parametrize("name", ["signal_frames", "other_stack"])
def test_signal_frames(recorded, name):
    stacks = stacks_of(recorded, name)
    assert_always_through(stacks, "<signal frame>", "handler", "in_handler")
    assert through(stacks, "main", "interrupted", "<signal frame>") >= through(stacks, "in_handler")


def test_the_vdso(recorded):
    stacks = stacks_of(recorded, "vdso")
    in_vdso = [stack for stack in stacks if any("__kernel_clock_gettime" in name for name in stack)]
    assert in_vdso and all(through({stack: 1}, "main", "poll_clock") for stack in in_vdso)
    assert through(whole(stacks), "main", "poll_clock") > 0.9 * stacks.total() > 100


def test_fibers(recorded):
    assert_always_through(stacks_of(recorded, "fibers"), "fiber_body", "on_fiber")


def test_frame_records_lead_past_the_copy(recorded):
    assert_always_through(stacks_of(recorded, "large_frames"), "main", "driver", "with_huge_table")


@driver_and_more("module", "perf")
def test_waits(guest, programs, driver):
    output = guest.run("operf", "--wall", f"--driver={driver}", programs.waits, 10).stdout
    assert_answers_of_waits_c(guest, output)


@pytest.mark.long
@each_driver
def test_python(guest, workloads, driver):
    script = ("import time\ndef take_nap(): time.sleep(0.3)\n"
              f"take_nap(); exec(open('{workloads.sources}/mixed.py').read())")
    guest.run("operf", "--wall", f"--driver={driver}", "/usr/bin/python3", "-S", "-c", script, 100)
    assert_answers_of_mixed_py(folded(guest, "event:cpu-clock"), least=300, callers=("<module>",))
    assert wait_in(guest.report("--waits"), "take_nap", "sleep")["weight"] == pytest.approx(300 * MS, rel=0.1)


@driver_and_more("module", "perf")
def test_clone_fork_and_vfork(guest, programs, driver):
    guest.run("operf", f"--driver={driver}", "sh", "-c",
              f"{programs.large_frames} 1 sparse thread; exec {programs.spawn_kinds} 1")
    kinds = [task["kind"] for task in guest.report("--tree")["tasks"]]
    assert kinds[1:] == ["fork", "clone", "fork", "vfork", "vfork"]
