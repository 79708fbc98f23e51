"""Checks of recordings with --wall, for the host and the guests alike."""

import collections
import itertools

import pytest

from .stacks import folded, through, whole
from .tree import tasks_of

STATES = ("running", "runnable", "blocked")
MS = 1_000_000


def life_of(task):
    return task["end_ns"] - task["start_ns"]


def wait_in(report, symbol, reason):
    """The one row of --waits for that function and reason."""
    (wait,) = [wait for wait in report["waits"] if (wait["symbol"], wait["reason"]) == (symbol, reason)]
    return wait


def woken_share(wait, **fields):
    return sum(waker["weight"] for waker in wait["wakers"]
               if fields.items() <= waker.items()) / wait["weight"]


def path_of(shell, *arguments):
    steps = shell.report("--critical-path", *arguments)["critical_path"]
    assert all(step["start_ns"] < step["end_ns"] for step in steps)
    assert all(one["end_ns"] == other["start_ns"] for one, other in itertools.pairwise(steps))
    return steps


def path_times(steps, *keys):
    times = collections.Counter()
    for step in steps:
        times[tuple(step[key] for key in keys)] += life_of(step)
    return times


def assert_lives_are_split_exactly(tree):
    for task in tasks_of(tree):
        # Two programs stamp a task's birth, one after the other.
        assert sum(task[f"{state}_ns"] for state in STATES) == pytest.approx(life_of(task), abs=10 * MS), task


def assert_answers_of_waits_c(shell, output):
    """`output` is the workload's own measurement."""
    tree = shell.report("--tree")
    assert_lives_are_split_exactly(tree)
    assert (tree["lost"], tree.warnings().keys() - {"low-coverage", "wall-mismatch"}) == (0, set())
    life = life_of(tree.task(comm="subject"))
    totals = {row["symbol"]: row["total_weight"]
              for row in shell.report("--inclusive", "event:wall", "comm:subject")["inclusive"]}
    truth = {name: int(time) for name, time in map(str.split, output.splitlines())}
    print({name: (round(100 * totals[name] / life, 1), round(100 * truth[name] / life, 1)) for name in truth})
    for name in ("take_nap", "take_lock"):
        assert 100 * totals[name] / life == pytest.approx(100 * truth[name] / life, abs=3)

    waits = shell.report("--waits")
    assert woken_share(wait_in(waits, "take_nap", "sleep"), kind="timer") > 0.8
    assert woken_share(wait_in(waits, "take_nap", "sleep"), kind="task") == 0
    assert woken_share(wait_in(waits, "take_lock", "lock"), comm="holder", symbol="release_lock") > 0.8
    forgotten = wait_in(waits, "never_woken", "sleep")
    assert forgotten["idle"] and forgotten["weight"] > 0.9 * life_of(tree.task(comm="forgotten"))

    stacks = folded(shell, "event:blocked")
    assert through(whole(stacks), "take_nap") == through(stacks, "take_nap") > 0
    assert all("_start" in stack and {"do_syscall_64", "el0_svc"} & set(stack)
               for stack in stacks if "take_nap" in stack)
    assert not any(stack[-1] in ("__schedule", "schedule") or "bpf" in stack[-1] for stack in stacks), stacks


def assert_path_of_critical_path_mk(shell):
    tree = shell.report("--tree")
    first, last = [task for task in tree["tasks"] if task["comm"] == "basic"]
    steps = path_of(shell)
    assert (steps[0]["start_ns"], steps[-1]["end_ns"]) == (0, tree["tasks"][0]["end_ns"])
    times = path_times(steps, "task", "state")
    assert times[tree.task(comm="sleep")["id"], "blocked"] == pytest.approx(2000 * MS, rel=0.03)
    assert times[last["id"], "running"] > 0.9 * 240 * MS
    assert first["id"] not in {step["task"] for step in steps}
    assert first["running_ns"] > last["running_ns"]
    functions = collections.Counter()
    for function in (function for step in steps if step["task"] == last["id"]
                     for function in step["functions"]):
        functions[function["symbol"]] += function["weight"]
    assert functions.most_common(1)[0][0] == "hot75"
