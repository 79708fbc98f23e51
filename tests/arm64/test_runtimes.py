"""Java and Go on arm64."""

import pytest

from guest.support.kernel import CACHE
from live.support.stacks import (assert_all_start, assert_nearly_all_whole, assert_one_to_three, folded, only,
                                 samples_under, through, whole)
from live.test_java import QUIET, assert_answers_of_callers_java

from .support import GCC, Hardware, each_driver

pytestmark = pytest.mark.long

JAVA_ROOT = CACHE / "arm64/java"
JAVA = ["/jdk/bin/java", "-Xshare:auto", "-XX:+UseSerialGC"]
# HotSpot is not told that the host is slow, so it is quicker to go by the host's time.
FREE_RUNNING = Hardware(gigahertz=1, megabytes=1536, counts_instructions=False)


@pytest.fixture(scope="module")
def go_programs(workloads):
    return {name: workloads.build_go(f"{name}.go", architecture="arm64", compiler=GCC)
            for name in ("callers", "calls_c")}


@pytest.fixture(scope="module")
def runtime_guests(make_guests, workloads, go_programs):
    if not (JAVA_ROOT / "packages").exists():
        pytest.skip("needs Java for arm64: run ./bootstrap kernels")

    def add_files(initramfs):
        home = (JAVA_ROOT / "usr/lib/jvm/default-java").resolve()
        initramfs.add_folder(home, "/jdk", JAVA_ROOT)
        for name in ("Callers", "Chain"):
            workloads.build_java(f"{name}.java")
        for file in workloads.folder.glob("*.class"):
            initramfs.add_file(file)
        for program in go_programs.values():
            initramfs.add_program(program)

    with make_guests("runtimes", add_files) as guests:
        yield guests


@pytest.fixture
def guest(runtime_guests):
    with runtime_guests.lend(FREE_RUNNING) as shell:
        yield shell


def record(guest, *command):
    guest.run("operf", "-g", "--event=cpu-clock", "--frequency=300", *command)
    return folded(guest)


@pytest.mark.parametrize("driver, flag", [("module", "-XX:-Inline"), ("perf", "-XX:TieredStopAtLevel=1"),
                                          ("perf", "-Xint")])
def test_java_callers(guest, workloads, driver, flag):
    assert_answers_of_callers_java(record(guest, f"--driver={driver}", *JAVA, flag,
                                          *workloads.build_java("Callers.java"), 3000))


@pytest.mark.parametrize("flags", [
    ["-XX:-TieredCompilation"], ["-XX:TieredStopAtLevel=3"], ["-Xint"],
    [QUIET, *(f"-XX:CompileCommand=exclude,Chain*::step{number}" for number in (1, 3, 5))]],
    ids=["c2", "c1", "interpreted", "by-turns"])
def test_java_samples_between_frames(guest, workloads, flags):
    stacks = record(guest, *JAVA, "-XX:-Inline", *flags, *workloads.build_java("Chain.java"), 2000)
    methods = only(stacks, r"Chain.*\.(main|run|step\d)|\[truncated\]")
    assert_all_start(whole(methods), ("main", "run", *(f"step{number}" for number in range(1, 7))))
    assert sum(count for stack, count in whole(methods).items() if "run" in stack) > 500
    assert_nearly_all_whole(stacks, 0.97)
    assert samples_under(guest, "[java]") < 0.02 * stacks.total()


@each_driver
def test_go(guest, go_programs, driver):
    stacks = record(guest, f"--driver={driver}", go_programs["callers"], 2000, "plain")
    assert_nearly_all_whole(stacks, 0.95)
    assert_one_to_three(stacks, ("main.worker", "main.small", "main.leaf"),
                        ("main.worker", "main.large", "main.leaf"))


def test_go_on_the_system_stack(guest, go_programs):
    stacks = record(guest, go_programs["callers"], 1500, "system-stack")
    assert_nearly_all_whole(stacks, 0.95)
    assert through(whole(stacks), "main.worker") > 0.85 * stacks.total()
    assert through(stacks, "runtime.systemstack") > 0.7 * stacks.total()


def test_c_code_has_its_go_callers(guest, go_programs):
    into_c = ("main._Cfunc_c_spin", "runtime.cgocall", "runtime.asmcgocall", "c_spin")
    assert_one_to_three(record(guest, go_programs["calls_c"], 2000),
                        *(("main.main", f"main.{name}", *into_c) for name in ("small", "large")))
