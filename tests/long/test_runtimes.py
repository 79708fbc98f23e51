"""Runtimes that Debian lacks, from conda-forge."""

import collections
import json
import os
import re
import subprocess

import pytest

from live.conftest import bindir, public_bindir, recorder, shell, unprivileged  # noqa: F401
from live.conftest import unprivileged_recorder, user  # noqa: F401
from live.support.conda import install
from live.support.exports import export
from live.support.stacks import (assert_always_through, assert_nearly_all_whole, assert_one_to_three, only,
                                 record_stacks)
from live.test_go import *  # noqa: F401, F403
from live.test_jit_stacks import record_runtime


@pytest.fixture(scope="module")
def go():
    return install("go-nocgo") / "bin/go"


def only_names(stacks, pattern):
    """Keeps the frames that match, as the pattern's group, and the mark of a cut stack."""
    named = collections.Counter()
    for stack, count in stacks.items():
        matches = (re.search(rf"{pattern}|(\[truncated\])", name) for name in stack)
        named[tuple(match[1] or match[2] for match in matches if match)] += count
    return named


def test_go_optimizes_by_our_profile(recorder, workloads, go, unit):  # noqa: F811
    def run_go(*arguments):
        return subprocess.run([go, *arguments], cwd=recorder.home, check=True, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env={**os.environ, "GOCACHE": str(workloads.folder / "go-cache")}).stdout

    def calls_in(profile):
        """Go finds a call by its line's distance from the start of the caller."""
        text = run_go("tool", "preprofile", "-i", profile)
        return set(re.findall(r"^(main.\w+)\n(main.\w+)\n(\d+) ", text, re.M))

    recorder.run("operf", "-g", workloads.build_go("callers.go", go=go), unit, "plain", "own.pprof")
    ours = export(recorder, "pprof")
    assert calls_in(ours) >= calls_in("own.pprof") >= {("main.leaf", "main.mix", "3")}
    assert "func=main.mix" in run_go("build", f"-pgo={ours}", "-gcflags=-d=pgodebug=1", "-o", os.devnull,
                                     workloads.sources / "callers.go")


@pytest.mark.parametrize("version, option", [("3.12.1", "perf"), ("3.13.0", "perf"), ("3.13.0", "perf_jit")])
def test_pythons_trampolines(recorder, workloads, unit, version, option):  # noqa: F811
    python = install(f"python={version}") / "bin/python"
    stacks = record_runtime(recorder, python, "-X", option, workloads.sources / "callers.py", unit)
    assert_nearly_all_whole(stacks)
    assert_one_to_three(only_names(stacks, r"py::(\w+):"),
                        ("outer", "light", "leaf"), ("outer", "heavy", "leaf"))


@pytest.mark.root
def test_the_cold_part_of_a_built_in_function_is_shown(recorder, workloads, unit):  # noqa: F811
    """In this build, that has the loop of sum()."""
    python = install("python=3.13.0") / "bin/python"
    stacks = record_stacks(recorder, python, workloads.sources / "python_shapes.py", 2 * unit, "generators")
    assert_always_through(stacks, "generators", "builtin_sum", "doubled")


@pytest.mark.root
def test_a_generator_that_yields_is_not_the_outermost_frame(recorder, workloads, unit):  # noqa: F811
    """This build drops a generator's link several instructions before it leaves."""
    python = install("python=3.12.1") / "bin/python"
    stacks = only(record_stacks(recorder, "--frequency=4000", python, workloads.sources / "python_shapes.py",
                                2 * unit, "loop_over_generator"), r"loop_over_generator|numbers|\[unknown\]")
    assert stacks["loop_over_generator", "numbers"] > 100 and stacks["numbers",] == 0


def test_dotnet_gets_names_by_following_the_advice(recorder, workloads, unit):  # noqa: F811
    root = install("dotnet-sdk") / "lib/dotnet"
    (compiler,) = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    (library,) = root.glob("shared/Microsoft.NETCore.App/*")
    dotnet = ["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", root / "dotnet"]
    references = [f"-r:{path}" for path in root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")]
    recorder.run("/usr/bin/env", *dotnet, compiler, "-optimize", "-out:Callers.dll", *references,
                 workloads.sources / "Callers.cs")
    (recorder.home / "Callers.runtimeconfig.json").write_text(json.dumps(
        {"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": library.name}}}))

    def record(*settings):
        # Without tiers, the library's precompiled code is never compiled again.
        stacks = record_runtime(recorder, "env", "DOTNET_TieredCompilation=0", *settings, *dotnet,
                                "Callers.dll", 2 * unit)
        return stacks, recorder.report("-l").notices

    assert "DOTNET_PerfMapEnabled=1" in record()[1]
    assert "DOTNET_ReadyToRun=0" in record("DOTNET_PerfMapEnabled=1")[1]
    stacks, warning = record("DOTNET_PerfMapEnabled=1", "DOTNET_ReadyToRun=0")
    assert "anon" not in warning and "memfd" not in warning
    assert_nearly_all_whole(stacks)
    assert_one_to_three(only_names(stacks, r"Callers::(\w+)"),
                        ("Main", "Light", "Leaf"), ("Main", "Heavy", "Leaf"))
