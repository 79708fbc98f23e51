"""Hardware events on QEMU's PMU. The truth is a workload's CPU time, times the guest's clock rate."""

import contextlib
import re

import pytest

from live.support.stacks import assert_always_through, assert_nearly_all_whole, folded, through, whole

from .support import Hardware, driver_and_more, each_driver

LIMIT = "/proc/sys/kernel/perf_event_max_sample_rate"
# With cycles, one more than there are counters. QEMU counts none of these.
IDLE_EVENTS = ",".join(f"r{code}:1000000" for code in range(1, 8))


@contextlib.contextmanager
def rate_limit(guest, rate):
    guest.write(LIMIT, rate)
    yield
    guest.write(LIMIT, 100000)


def cycles_of(report):
    (event,) = [event for event in report["events"] if event["name"] == "cycles"]
    return event


def true_cycles(report, hardware):
    return report["accounting"]["charged_ns"] * hardware.gigahertz


@each_driver
@pytest.mark.parametrize("hardware", [pytest.param(Hardware(), id="2GHz"),
                                      pytest.param(Hardware(gigahertz=3), id="3GHz", marks=pytest.mark.long)])
def test_cycles_with_stacks(guest, programs, hardware, driver):
    guest.run("operf", "-g", f"--driver={driver}", programs.basic, 100)
    report = guest.report("-l")
    assert (report["driver"], report["nmi"], report["lost"], report.warnings()) == (driver, False, 0, {})
    assert report["samples"] == pytest.approx(400, rel=0.1)
    assert cycles_of(report)["weight"] == pytest.approx(400e6 * hardware.gigahertz, rel=0.05)
    assert report["accounting"]["explained_percent"] > 97 and not cycles_of(report)["precise"]
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    stacks = folded(guest)
    assert_always_through(stacks, "main", "outer", "hot75")
    assert {stack[1] for stack in stacks if "hot75" in stack} == {"_start"}
    assert_nearly_all_whole(stacks)


@driver_and_more("module", "perf")
@pytest.mark.parametrize("scope", ["command", pytest.param("machine", marks=pytest.mark.long)])
def test_a_throttled_run_says_what_it_covers(guest, daemon, programs, hardware, driver, scope):
    options = [f"--driver={driver}", "--event=cycles:400000"]
    with rate_limit(guest, 1000):
        if scope == "command":
            guest.run("operf", *options, programs.basic, 100)
        else:
            daemon.control(*options, "--start")
            guest.run(programs.basic, 100)
            daemon.control("--shutdown")
    report = (guest if scope == "command" else daemon).report()
    truth = 100 * cycles_of(report)["weight"] / true_cycles(report, hardware)
    assert truth < 40
    assert report["accounting"]["explained_percent"] == pytest.approx(truth, abs=5)
    assert cycles_of(report)["coverage_percent"] == pytest.approx(truth, abs=5)
    assert "throttled" in report.warnings()["low-coverage"]
    missed = report["samples"] * (100 / truth - 1)
    assert report["accounting"]["throttled"] == pytest.approx(missed, rel=0.25)


@driver_and_more("perf", "module", "per-task")
def test_events_that_take_turns_say_so_and_keep_their_totals(guest, programs, hardware, driver):
    guest.write("/proc/sys/kernel/perf_event_paranoid", 1)
    user = guest.through("/usr/bin/setpriv", "--reuid=65534") if driver == "per-task" else guest
    user.run("operf", f"--driver={driver.replace('per-task', 'perf')}", f"--event=cycles,{IDLE_EVENTS}",
             programs.basic, 150)
    report = user.report()
    cycles = cycles_of(report)
    truth = 100 * cycles["samples"] * cycles["count"] / true_cycles(report, hardware)
    assert truth < 92
    assert cycles["coverage_percent"] == pytest.approx(truth, abs=5)
    assert report["accounting"]["explained_percent"] == pytest.approx(truth, abs=5)
    assert cycles["weight"] == pytest.approx(true_cycles(report, hardware), rel=0.04)
    assert "took turns" in report.warnings()["low-coverage"]
    assert re.search(r"Event covered +8\d\.\d% +cycles", user.run("opreport", "--stats").stdout)


@pytest.mark.long
@each_driver
def test_a_lowered_rate_limit_does_not_stop_the_next_start(guest, daemon, programs, driver):
    with rate_limit(guest, 500):
        said = guest.run("opcontrol", daemon.option, f"--driver={driver}", "--start").stderr
        guest.run(programs.basic, 50)
        daemon.control("--shutdown")
    assert "sampling at 375 Hz" in said and "perf_event_max_sample_rate is 500" in said
    report = daemon.report("-l", programs.basic)
    assert report["samples"] == pytest.approx(75, rel=0.15) and report["accounting"]["explained_percent"] > 90


@driver_and_more("perf", "module")
def test_an_event_for_user_space_has_no_kernel_rows(guest, programs, driver):
    guest.run("operf", f"--driver={driver}", "--event=cycles:30000:0:0:1", programs.known_loop, 200000,
              "system-calls")
    report = guest.report("-l")
    assert report.values("image") == {str(programs.known_loop)}
    assert report["samples"] > 100 and cycles_of(report)["coverage_percent"] > 90


def test_ocount_counts_a_loop_of_known_length(guest, programs):
    def instructions(turns):
        result = guest.run("ocount", "--brief-format", "--events=instructions:0:0:1", programs.known_loop,
                           turns)
        return int(re.search(r"instructions[^,]*,(\d+)", result.stdout)[1])

    assert instructions(10_000_001) - instructions(1) == pytest.approx(20_000_000, rel=0.001)


@pytest.mark.long
@each_driver
def test_kernel_stacks_have_the_caller_of_a_function_without_a_frame(guest, programs, driver):
    guest.run("operf", "-g", f"--driver={driver}", "--frequency=4000", "sh", "-c",
              f"dd if=/dev/zero of=/dev/null bs=64k count=2000; {programs.page_faults} 100000")
    stacks = folded(guest)
    assert through(whole(stacks), "main", "touch_pages", "el0t_64_sync") > 100
    # An exec and a signal's delivery clear memory too.
    cleared = {stack: count for stack, count in stacks.items()
               if stack[-1] == "__arch_clear_user" and not {"load_elf_binary", "do_signal"} & set(stack)}
    assert not [stack for stack in cleared if stack[-3:-1] != ("vfs_read", "read_zero")]
    assert sum(cleared.values()) > 100
    assert not [stack for stack in stacks if stack[-1] == stack[-2] != "[unknown]"]
