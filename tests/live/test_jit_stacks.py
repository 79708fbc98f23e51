"""Stacks that pass through generated code."""

import collections
import re
from pathlib import Path

import pytest

from .support.stacks import (assert_always_through, assert_nearly_all_whole, folded, record_stacks, through,
                             whole)

JAVA_FLAGS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline"]


def record_runtime(shell, *command):
    """The command prints its pid first."""
    pid = shell.run("operf", "-g", *command).stdout.split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return folded(shell)


@pytest.mark.sanitized
def test_generated_code_keeps_its_caller(recorder, workloads, unit):
    stacks = record_stacks(recorder, workloads.build("toy_jit.c", "-O0"), unit / 2, "dump")
    assert_always_through(stacks, "main", "run_loop", "first")


@pytest.mark.sanitized
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_trampoline_without_a_frame_pointer(recorder, workloads, unit, level):
    stacks = record_runtime(recorder, workloads.build("trampoline.c", level), 2 * unit)
    assert_always_through(stacks, "main", "run", "generated", "leaf")


def test_callers_in_generated_code_have_names(recorder):
    script = ("function inner(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }"
              "function outer() { let s = 0; for (let i = 0; i < 1000; i++) s += inner(1000); return s; }"
              "console.log(process.pid); while (process.cpuUsage().user < 1e6) outer();")
    stacks = record_runtime(recorder, "node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                            "--no-turbo-inlining", "-e", script)
    inner = {stack: count for stack, count in stacks.items() if "inner " in stack[-1]}
    called = sum(count for stack, count in whole(inner).items() if "outer " in stack[-2])
    assert called > 0.97 * sum(inner.values()) > 200, inner


@pytest.mark.parametrize("flag", ["-XX:TieredStopAtLevel=1", "-XX:+TieredCompilation", "-Xint",
                                  "-XX:+PreserveFramePointer"])
def test_no_stack_of_an_unknown_jvm_skips_a_caller(recorder, workloads, unit, flag):
    stacks = record_runtime(recorder, workloads.java_without_tables(), *JAVA_FLAGS, flag,
                            *workloads.build_java("Callers.java"), 2 * unit)
    assert_nearly_all_whole(stacks)
    chains = collections.Counter()
    for stack, count in whole(stacks).items():
        entry = max((at for at, name in enumerate(stack) if name.startswith("StubRoutines")), default=0)
        if entry and stack[-1] == ("Interpreter" if flag == "-Xint" else "long Callers.leaf(long)"):
            methods = (re.sub(r".*Callers\.(\w+).*", r"\1", name) for name in stack[entry + 1:])
            chains[" ".join(methods)] += count
    # The map has no name for an interpreted method, or for code that changed before it was written.
    right = re.compile(" ".join(rf"({name}|Interpreter|\[unknown\])"
                                for name in ("main", "outer", "light|heavy", "leaf")))
    right_count = sum(count for chain, count in chains.items() if right.fullmatch(chain))
    assert right_count > 0.8 * stacks.total(), chains
    if flag != "-Xint":  # There, start-up code looks the same.
        assert right_count == chains.total(), chains
        light, heavy = (sum(count for chain, count in chains.items() if name in chain)
                        for name in ("light", "heavy"))
        assert light + heavy > 0.8 * chains.total()
        assert light / (light + heavy) == pytest.approx(0.25, abs=0.05)


def test_luajit_is_told_why_its_stacks_are_cut(recorder, workloads, unit):
    record_runtime(recorder, "luajit", workloads.sources / "callers.lua", unit / 2)
    assert "-joff" in recorder.report().warnings()["cut-stacks"]
    # Its unwind table is wrong within the helper for `%`, and leads to a return address of 0.
    stacks = record_runtime(recorder, "luajit", "-joff", workloads.sources / "callers.lua", unit / 2)
    assert {stack[1] for stack in whole(stacks)} <= {"_start", "_dl_start_user"}
    assert through(whole(stacks), "lua_pcall") > 50
