"""Stacks are right, or are marked as truncated, whatever the code and however it was linked."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from .support.shell import wait_until
from .support.stacks import TRUNCATED, assert_always_through, folded, reasons, record_stacks, through, whole

BARE = ("-O2", "-fomit-frame-pointer")
NO_TABLES = ("-O2", "-g0", "-fno-asynchronous-unwind-tables")
BUILDS = {
    "pie": BARE,
    "static": (*BARE, "-static"),
    "lld": (*BARE, "-fuse-ld=lld"),
    "32-bit": (*BARE, "-m32"),
    "debug-frame": (*BARE, "-fno-asynchronous-unwind-tables"),
    "frame-pointers": (*NO_TABLES, "-fno-omit-frame-pointer"),
    "nothing": NO_TABLES,
}
BUSY_PYTHON = """
import ast, json, re, zlib
text = open(ast.__file__).read()
print("ready", flush=True)
while True:
    zlib.compress(json.dumps(sorted(re.findall("[a-z]+", ast.dump(ast.parse(text))))).encode())
"""


@pytest.mark.sanitized
@pytest.mark.parametrize("build", BUILDS)
def test_every_kind_of_program(recorder, workloads, unit, build):
    stacks = record_stacks(recorder, workloads.build("basic.c", *BUILDS[build]), unit / 3)
    assert_always_through(stacks, "main", "outer", "hot75")
    assert {stack[1] for stack in stacks if "hot75" in stack} == {"_start"}
    assert (reasons(recorder).get("stacks.without-tables", 0) > 100) == ("-g0" in BUILDS[build])


def test_without_root(unprivileged_recorder, workloads, unit):
    stacks = record_stacks(unprivileged_recorder, workloads.build("basic.c", *BARE), unit / 3)
    assert_always_through(stacks, "main", "outer", "hot75")


@pytest.mark.parametrize("build", ["pie", "static", "lld", "32-bit", "frame-pointers"])
def test_prologues_epilogues_and_stubs(recorder, workloads, unit, build):
    program = workloads.build("short_calls.c", *BUILDS[build])
    stacks = record_stacks(recorder, "--frequency=4000", program, unit / 2)
    callers = ("small", "aligned", "variable")
    for function in callers:
        assert through(whole(stacks), "main", "loop", function) == through(whole(stacks), function) > 0
    assert sum(through(stacks, caller, "tiny") for caller in callers) == through(stacks, "tiny") > 0
    if "-g0" not in BUILDS[build]:
        cut = {stack for stack in stacks if TRUNCATED in stack and {*callers, "tiny"} & set(stack)}
        stubs = {stack for stack in stacks if stack[-1].endswith("@plt") and "strlen" in stack[-1]}
        assert not cut and all(stack[-2] == "small" for stack in stubs)


@pytest.mark.sanitized
@pytest.mark.parametrize("arguments", [(), ("on-another-stack",)], ids=["same-stack", "sigaltstack"])
@pytest.mark.parametrize("build", ["pie", "static", "32-bit"])
def test_signal_frames(recorder, workloads, unit, build, arguments):
    stacks = record_stacks(recorder, workloads.build("signal_frames.c", *BUILDS[build]), unit, *arguments)
    assert_always_through(stacks, "main", "interrupted", "<signal frame>", "handler", "in_handler")


@pytest.mark.parametrize("build", ["pie", "32-bit"])
def test_the_vdso(recorder, workloads, unit, build):
    record_stacks(recorder, workloads.build("vdso.c", *BUILDS[build]), unit / 2)
    in_vdso = folded(recorder, "lib-image:*vdso*")
    assert through(whole(in_vdso), "main", "poll_clock") == in_vdso.total() > 100, in_vdso


@pytest.mark.sanitized
def test_deep_recursion_is_whole_or_marked(recorder, workloads, unit):
    program = workloads.build("recursion.c", *BARE)
    assert_always_through(record_stacks(recorder, program, unit, 300), "main", *["descend"] * 300, "leaf")

    stacks = record_stacks(recorder, "--stack-size=8k", program, unit, 300)
    assert through(stacks, TRUNCATED, "descend") >= through(stacks, "leaf") > 100
    assert reasons(recorder)["truncated.window"] >= through(stacks, "leaf")
    stats = recorder.run("opreport", "--stats").stdout
    assert re.search(r"^Stacks truncated +\d+ .*window: \d+", stats, re.M)


def test_the_counters_cover_every_sample(recorder, workloads):
    program = workloads.build("basic.c", *BARE)
    stacks = record_stacks(recorder, "sh", "-c", "for turn in $(seq 200); do $0 0.5; done", program)
    accounting = recorder.report()["accounting"]
    assert accounting["whole_stacks"] == whole(stacks).total()
    assert accounting["whole_stacks"] + accounting["truncated_stacks"] == stacks.total()
    # Each of those processes had gone before its samples were read.
    assert_always_through(stacks, "main", "outer", "hot75")


@pytest.mark.sanitized
def test_a_depth_keeps_the_innermost_frames(daemon, cgroup, workloads, unit):
    daemon.control(f"--cgroup={cgroup.name}", "--callgraph=2", "--start")
    cgroup.enter(daemon.shell).run(workloads.build("basic.c", *BARE), unit / 3)
    daemon.control("--shutdown")
    stacks = folded(daemon.shell, daemon.option)
    assert stacks["basic", TRUNCATED, "outer", "hot75"] > 100
    assert {stack for stack in stacks if stack[-1] == "hot75"} == {("basic", TRUNCATED, "outer", "hot75")}


@pytest.mark.sanitized
@pytest.mark.root
def test_kernel_frames_follow_the_users(shell, workloads, unit):
    stacks = record_stacks(shell, workloads.build("in_kernel.c", *BARE, "-fno-inline"), unit / 2)
    reading = {stack: count for stack, count in stacks.items()
               if {"read_random_bytes", "read", "vfs_read"} <= set(stack)}
    assert sum(reading.values()) > 0.5 * stacks.total(), stacks
    for stack in reading:
        assert stack[1] == "_start" and stack[stack.index("read") + 1].startswith("entry_SYSCALL_64")


@pytest.mark.parametrize("program", ["python", "xz", "pie", "static", "32-bit"])
def test_agreement_with_libdw(recorder, pytestconfig, workloads, scale, program):
    if program == "python":
        command = [sys.executable, "-c", BUSY_PYTHON]
    elif program == "xz":
        command = ["/bin/sh", "-c", "echo ready; read go; exec xz </dev/urandom >/dev/null"]
    else:
        command = [workloads.build("short_calls.c", *BUILDS[program]), 1e6]
    with recorder.start_waiting(*command) as process:
        print(file=process.stdin, flush=True)
        wait_until_busy(process.pid)
        tool = pytestconfig.getoption("builddir") / "tests/live/compare-unwinders"
        result = json.loads(subprocess.check_output([tool, str(process.pid), str(2000 * scale)]))
    print(result)
    assert result["different"] == 0
    assert result["same"] > 1500 * scale and result["frames"] > 4 * result["same"]


def test_a_fault_is_not_taken_for_a_system_call(recorder, workloads):
    stacks = record_stacks(recorder, "--frequency=4000", workloads.build("call_through_rcx.c", *BARE))
    assert_always_through(stacks, "main", "touch")
    assert through(stacks, "neighbour") == 0


def wait_until_busy(pid):
    """By then it has loaded its libraries."""
    wait_until(lambda: int(Path(f"/proc/{pid}/stat").read_text().split()[13]) > 10, "it is busy")
