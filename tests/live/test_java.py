"""Java's methods, from the JVM's own tables."""

import collections
import re
import shutil
from pathlib import Path

import pytest

from .support.conda import install, versions
from .support.recording import attached
from .support.report import annotated_lines
from .support.shell import finish
from .support.stacks import (assert_all_start, assert_nearly_all_whole, only, record_stacks, samples_under,
                             whole)
from .support.waits import MS, wait_in, woken_share

QUIET = "-XX:CompileCommand=quiet"


def pytest_generate_tests(metafunc):
    if "jdk" in metafunc.fixturenames:
        metafunc.parametrize("jdk", versions(metafunc.config, ["debian", "25"], ["21"]))


@pytest.fixture
def java(jdk):
    return "java" if jdk == "debian" else install(f"openjdk={jdk}") / "bin/java"


def assert_answers_of_callers_java(stacks):
    methods = only(stacks, r"Callers\.(main|outer|light|heavy|leaf)|\[truncated\]")
    light, heavy = (("main", "outer", name, "leaf") for name in ("light", "heavy"))
    assert_all_start(whole(methods), light, heavy)
    begun = sum(count for stack, count in methods.items() if {"outer", "light", "heavy", "leaf"} & set(stack))
    right = methods[light] + methods[heavy]
    assert right >= 0.99 * begun and right > 600, methods
    assert methods[light] / right == pytest.approx(0.25, abs=0.07)
    assert_nearly_all_whole(stacks, 0.98)


@pytest.mark.parametrize("flag", ["-XX:+Inline", "-XX:-Inline", "-XX:TieredStopAtLevel=1", "-Xint"])
def test_callers(recorder, workloads, java, unit, flag):
    stacks = record_stacks(recorder, java, "-XX:+UseG1GC", flag, *workloads.build_java("Callers.java"), unit)
    assert_answers_of_callers_java(stacks)
    lines = collections.Counter()
    for row in recorder.report("-l", "-d", "-g", "-i", "Callers.leaf").rows:
        lines[row["file"], row["line"]] += row["samples"]
    assert lines["Callers.java", workloads.line_of("Callers.java", "The hot line")] > 0.97 * lines.total()


def test_without_root(unprivileged_recorder, workloads, unit):
    assert_answers_of_callers_java(record_stacks(unprivileged_recorder, "java", "-XX:-Inline",
                                                 *workloads.build_java("Callers.java"), unit))


def test_inlined_code_without_safepoints_is_not_given_to_another_method(recorder, workloads, java, unit):
    command = "-XX:+UseSerialGC", *workloads.build_java("Callers.java"), unit
    stacks = only(record_stacks(recorder, java, *command), r"Callers\.(outer|light|heavy)")
    assert stacks["outer", "light"] < 0.32 * stacks.total()
    assert stacks["outer", "heavy"] < 0.8 * stacks.total()
    assert_answers_of_callers_java(record_stacks(recorder, java, "-XX:+UnlockDiagnosticVMOptions",
                                                 "-XX:+DebugNonSafepoints", *command))


@pytest.mark.parametrize("flags", [
    ["-XX:-Inline", "-XX:-TieredCompilation"], ["-XX:-Inline", "-XX:TieredStopAtLevel=3"], ["-Xint"],
    ["-XX:-Inline", QUIET, *(f"-XX:CompileCommand=exclude,Chain*::step{number}" for number in (1, 3, 5))],
    ["-XX:-Inline", QUIET, "-XX:+PreserveFramePointer", "-XX:CompileCommand=exclude,Chain*::step4"]],
    ids=["c2", "c1", "interpreted", "by-turns", "frame-pointers"])
def test_samples_between_frames(recorder, workloads, java, unit, flags):
    stacks = record_stacks(recorder, "--frequency=4000", java, *flags, *workloads.build_java("Chain.java"),
                           unit // 2)
    chain = ("main", "run", *(f"step{number}" for number in range(1, 7)))
    methods = only(stacks, r"Chain.*\.(main|run|step\d)|\[truncated\]")
    assert_all_start(whole(methods), chain)
    assert sum(count for stack, count in whole(methods).items() if "run" in stack) > 500
    assert_nearly_all_whole(stacks, 0.98)
    assert samples_under(recorder, "[java]") < 0.01 * stacks.total()


def assert_answers_of_plugins_java(stacks, least_named):
    calls = only(stacks, r"Plugin(\d+)\.accept|Plugins\.marker\d")
    marked = {stack: count for stack, count in calls.items() if stack and "marker" in stack[-1]}
    named = {stack: count for stack, count in marked.items() if len(stack) == 2}
    assert not {stack for stack in named if int(stack[0]) % 3 != int(stack[1][-1])}
    assert sum(marked.values()) > 100 and sum(named.values()) >= least_named * sum(marked.values())


@pytest.mark.parametrize("arguments, least_named", [
    (["Plugins", 2000, 400, "unload"], 0.7), (["Plugins", 1500, 10, "unload"], 0),
    (["-Xint", "Plugins", 1500, 10, "unload"], 0),
    (["-XX:ReservedCodeCacheSize=2500k", "-XX:TieredStopAtLevel=1", "-Xcomp", "Plugins", 2500, 0.5, "keep"],
     0.2)], ids=["unloaded", "unloaded-at-once", "interpreted", "small-code-cache"])
def test_reused_addresses_never_get_the_wrong_name(recorder, workloads, java, arguments, least_named):
    # Native reflection needs no method handle. A JVM dies if it has no room in its code cache for one.
    stacks = record_stacks(recorder, "--frequency=4000", java, "-XX:-Inline", "-Xmx64m", "-Xlog:disable",
                           "-Djdk.reflect.useNativeAccessorOnly=true",
                           *workloads.build_java("Plugins.java")[:2], *arguments)
    assert_answers_of_plugins_java(stacks, least_named)


def test_classes_unloaded_just_before_the_first_read_get_no_wrong_name(recorder, workloads, java):
    stacks = collections.Counter()
    with recorder.start("/usr/bin/env", java, "-XX:-Inline", "-Xmx64m",
                        *workloads.build_java("Plugins.java")[:2], "Plugins", 600000, 10, "unload") as jvm:
        for _ in range(10):
            stacks += record_stacks(recorder, "--frequency=4000", "--duration=0.25s", f"--pid={jvm.pid}")
    assert_answers_of_plugins_java(stacks, 0)


@pytest.mark.root
def test_the_waits_of_a_jvm_that_was_running_already(recorder, workloads, java):
    with recorder.start_waiting("/usr/bin/env", java, *workloads.build_java("Waits.java"), 1300,
                                "wait") as jvm, attached(recorder, "--wall", f"--pid={jvm.pid}") as operf:
        finish(jvm, stdin="\n")
        finish(operf)
    report = recorder.report("--waits")
    assert wait_in(report, "Waits.takeNap", "sleep")["weight"] == pytest.approx(1300 * MS, rel=0.03)
    assert woken_share(wait_in(report, "Waits.awaitLatch", "lock"), symbol="Waits.openLatch") > 0.95


def test_a_jvm_that_a_fork_starts(recorder, workloads, unit):
    home = Path(shutil.which("javac")).resolve().parents[1]
    program = workloads.build("forks_jvm.c", f"-I{home}/include", f"-I{home}/include/linux")
    recorder.run("operf", program, home / "lib/server/libjvm.so",
                 *workloads.build_java("Callers.java")[1:], unit)
    assert recorder.report("-l").shares("symbol")["Callers.leaf"] > 50


def test_without_stacks(recorder, workloads, unit):
    recorder.run("operf", "java", *workloads.build_java("Callers.java"), unit)
    report = recorder.report("-l")
    assert report.shares("symbol")["Callers.leaf"] > 70 and "no-names" not in report.warnings()
    listing = recorder.run("opannotate", "--source", f"--search-dirs={workloads.sources}").stdout
    assert "The hot line" in max(annotated_lines(listing)).text

    recorder.run("operf", "java", "-Xint", *workloads.build_java("Callers.java"), unit // 2)
    report = recorder.report("-l")
    assert report.shares("symbol")["Interpreter"] > 50
    assert "'operf -g'" in report.warnings()["no-runtime-names"]


def test_javac(recorder, workloads):
    stacks = record_stacks(recorder, "javac", "-d", recorder.home, *workloads.sources.glob("*.java"))
    assert_nearly_all_whole(stacks)
    compiling = [stack for stack in whole(stacks) if any("JavaCompiler." in name for name in stack)]
    assert compiling and all("com.sun.tools.javac.Main.main" in stack for stack in compiling)
    assert not any(re.search(r"0x|\$\$Lambda\$\d", name) for stack in compiling for name in stack)
    assert samples_under(recorder, "[java]") < 0.02 * stacks.total()
