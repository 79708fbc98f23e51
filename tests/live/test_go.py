"""Go programs, as Debian's Go builds them. long/test_runtimes.py runs these with the newest Go."""

import re
import subprocess

import pytest

from .support.exports import export, pprof, pprof_costs
from .support.stacks import assert_nearly_all_whole, assert_one_to_three, record_stacks, through, whole

STRIPPED = "-ldflags=-s -w"
SMALL, LARGE = ("main.worker", "main.small"), ("main.worker", "main.large")


@pytest.fixture(scope="module")
def go():
    return "go"


@pytest.fixture(scope="module")
def stripped(workloads, go):
    return workloads.build_go("callers.go", STRIPPED, go=go)


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [(), ("-ldflags=-w",), (STRIPPED,), (STRIPPED, "-buildmode=pie"),
                                   ("-ldflags=-s -w -linkmode=external",)], ids=" ".join)
def test_names_lines_and_inlined_calls(recorder, workloads, go, unit, flags):
    stacks = record_stacks(recorder, workloads.build_go("callers.go", *flags, go=go), unit, "plain")
    assert_nearly_all_whole(stacks)
    assert_one_to_three(stacks, (*SMALL, "main.leaf"), (*LARGE, "main.leaf"))
    assert through(stacks, "main.leaf", "main.mix") > 0.5 * stacks.total()
    report = recorder.report("--details", "--debug-info")
    assert report.shares("line").most_common(1)[0][0] == workloads.line_of("callers.go", "hot line")
    assert not report.warnings().keys() & {"no-names", "no-lines", "no-inlines"}


@pytest.mark.sanitized
@pytest.mark.parametrize("work, inside", [("system-stack", "runtime.systemstack"), ("clock", "time.now")])
def test_work_on_the_system_stack_keeps_its_callers(user, stripped, unit, work, inside):
    stacks = record_stacks(user, stripped, unit, work)
    assert_nearly_all_whole(stacks)
    assert through(stacks, inside) > 0.8 * stacks.total()
    small, large = (through(whole(stacks), *calls) for calls in (SMALL, LARGE))
    assert small + large == through(whole(stacks), "main.small") + through(whole(stacks), "main.large")
    assert small + large > 0.9 * stacks.total()
    assert small / (small + large) == pytest.approx(0.25, abs=0.06)


@pytest.mark.root
def test_allocation_counts_for_the_function_that_asked(shell, stripped, unit):
    stacks = record_stacks(shell, stripped, 2 * unit, "allocate")
    assert_nearly_all_whole(stacks)
    assert through(whole(stacks), "main.worker") >= 0.97 * through(stacks, "runtime.makeslice") > 200
    assert not [stack for stack in whole(stacks) if "runtime.(*mcache).allocLarge" in stack
                and "runtime.mallocgc" not in stack]


def test_go_whose_table_cannot_be_read_is_explained(recorder, stripped, unit):
    program = recorder.home / "unknown"
    # Go's runtime does not need the section's name.
    program.write_bytes(stripped.read_bytes().replace(b".gopclntab\0", b".gopcln_v9\0"))
    program.chmod(0o755)
    recorder.run("operf", program, unit / 4, "plain")
    assert "without -s" in recorder.report("-l").warnings()["no-names"]


def test_c_code_has_its_go_callers(user, workloads, go, unit):
    stacks = record_stacks(user, workloads.build_go("calls_c.go", go=go), unit)
    into_c = ("main._Cfunc_c_spin", "runtime.cgocall", "runtime.asmcgocall", "c_spin")
    assert_one_to_three(stacks, ("main.main", "main.small", *into_c), ("main.main", "main.large", *into_c))
    called_back = {stack for stack in whole(stacks) if "main.goSpin" in stack}
    # A sample in a signal's handler is on yet another stack, and is cut sooner.
    spinning = {stack: count for stack, count in stacks.items() if stack[-1] == "main.goSpin"}
    assert through(spinning, "runtime.cgocallback") == sum(spinning.values()) > 100, spinning
    assert all({"main.viaC", "c_calls_go"} <= set(stack) for stack in called_back)


@pytest.mark.root
def test_totals_agree_with_gos_own_profiler_on_the_compiler(shell, go, scale):
    def ask(name):
        return subprocess.check_output([go, "env", name], text=True).strip()

    # One large package that imports nothing, so that the compiler runs alone, and once.
    body = "".join(f"\tif x%{n + 2} == 1 {{ m[x] = append(m[x+{n}], x*{n}) }}\n" for n in range(25))
    (shell.home / "large.go").write_text("package large\n" + "".join(
        f"func F{n}(x int, m map[int][]int) {{\n{body}}}\n" for n in range(900 if scale == 1 else 4000)))
    shell.run("operf", "-g", "--event=cpu-clock", "--frequency=4000", f"{ask('GOTOOLDIR')}/compile",
              "-p=large", "-cpuprofile=own.pprof", "large.go",
              env={"GODEBUG": "asyncpreemptoff=1"})  # Its own samples would be held up by those signals.
    own_total, own = pprof_costs(shell, shell.home / "own.pprof")
    total, ours = pprof_costs(shell, export(shell, "pprof"))
    assert own_total > 300
    # Go's profiler takes 100 samples a second, so only at full scale is its noise below 5 points.
    for name, (_, inclusive) in own.items():
        share = inclusive / own_total
        noise = 4 * (share * (1 - share) / own_total) ** 0.5
        assert ours.get(name, (0, 0))[1] / total == pytest.approx(share, abs=max(0.05, noise)), name


def test_the_pprof_file_merges_with_gos_own(recorder, workloads, stripped, unit):
    recorder.run("operf", "-g", "--event=cpu-clock", stripped, unit, "plain", "own.pprof")
    ours, own = export(recorder, "pprof"), recorder.home / "own.pprof"
    totals = [pprof_costs(recorder, path)[1]["main.leaf"][1] for path in (ours, own)]
    assert pprof_costs(recorder, ours, own)[1]["main.leaf"][1] == sum(totals)
    start = workloads.line_of("callers.go", "start of worker")
    starts = re.findall(r" main\.worker .* s=(\d+)", pprof(recorder, ours, "-raw"))
    assert set(starts) == {str(start)}
