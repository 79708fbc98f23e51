"""--wall on each kernel, beside each driver."""

import pytest

from live.support.stacks import folded
from live.support.waits import assert_answers_of_waits_c, assert_path_of_critical_path_mk, wait_in

from .support.machine import on_one_cpu


@on_one_cpu
def test_a_sleep_a_lock_and_work_beside_the_module(guest, programs, time_scale):
    output = guest.run("operf", "--wall", "--driver=module", programs.waits, 25 * time_scale).stdout
    assert_answers_of_waits_c(guest, output)
    assert guest.report("--latency").shares("symbol").most_common(1)[0][0] == "compute"
    assert any(name.startswith("bpf_prog_") and "[truncated]" not in stack
               for stack in folded(guest, "event:cpu-clock") for name in stack)


@on_one_cpu
def test_the_critical_path_of_a_build_beside_perf(guest, programs, workloads):
    guest.run("operf", "--wall", "--driver=perf", programs.make, "-j2", "-f",
              workloads.sources / "critical_path.mk", f"COUNT={programs.basic}")
    assert_path_of_critical_path_mk(guest)


@pytest.mark.any_kernel
def test_the_whole_machine(daemon, guest, programs):
    daemon.control("--wall", "--driver=perf", "--frequency=250", "--start")
    guest.run(programs.waits, 5)
    daemon.control("--shutdown")
    report = daemon.report("--waits")
    assert wait_in(report, "take_lock", "lock")["wakers"][0]["symbol"] == "release_lock"
    # Two kernel threads that slept before the start. One never wakes; the other does to make more threads.
    reaper, kthreadd = ([wait for wait in report["waits"] if wait["comm"] == comm and wait["reason"] != "cpu"]
                        for comm in ("oom_reaper", "kthreadd"))
    assert [(wait["symbol"], wait["idle"], wait["weight"]) for wait in reaper] == [
        ("oom_reaper", True, pytest.approx(report["elapsed_ns"], rel=0.1))]
    (task,) = [task for task in daemon.report("--tree")["tasks"] if task["tid"] == 2]
    assert sum(wait["weight"] for wait in kthreadd if wait["symbol"] == "kthreadd") == pytest.approx(
        task["blocked_ns"], rel=0.1), kthreadd
    assert task["blocked_ns"] > report["elapsed_ns"] / 2
