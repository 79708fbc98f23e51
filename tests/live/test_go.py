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


def test_c_code_has_its_go_callers(user, workloads, go, unit):
    stacks = record_stacks(user, workloads.build_go("calls_c.go", go=go), unit)
    into_c = ("main._Cfunc_c_spin", "runtime.cgocall", "runtime.asmcgocall", "c_spin")
    assert_one_to_three(stacks, ("main.main", "main.small", *into_c), ("main.main", "main.large", *into_c))
    called_back = {stack for stack in whole(stacks) if "main.goSpin" in stack}
    assert through(stacks, "main.goSpin") > 100
    assert all({"main.viaC", "c_calls_go"} <= set(stack) for stack in called_back)


@pytest.mark.root
def test_totals_agree_with_gos_own_profiler_on_the_compiler(shell, go):
    def ask(name):
        return subprocess.check_output([go, "env", name], text=True).strip()

    # One large package that imports nothing, so that the compiler runs alone, and once.
    body = "".join(f"\tif x%{n + 2} == 1 {{ m[x] = append(m[x+{n}], x*{n}) }}\n" for n in range(25))
    (shell.home / "large.go").write_text("package large\n" + "".join(
        f"func F{n}(x int, m map[int][]int) {{\n{body}}}\n" for n in range(900)))
    shell.run("operf", "-g", "--event=cpu-clock", "--frequency=4000", f"{ask('GOTOOLDIR')}/compile",
              "-p=large", "-cpuprofile=own.pprof", "large.go",
              env={"GODEBUG": "asyncpreemptoff=1"})  # Its own samples would be held up by those signals.
    own_total, own = pprof_costs(shell, shell.home / "own.pprof")
    total, ours = pprof_costs(shell, export(shell, "pprof"))
    assert own_total > 300
    # Go's profiler takes only 100 samples a second, and leaves out frames that we show.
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
