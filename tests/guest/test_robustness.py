"""Whatever a recorder does, or has done to it, the kernel stays well. The shell sees to that part."""

import pytest

from .support.device import (CGROUP, CPU_CLOCK, FREQUENCY, HARDWARE, HPET, KERNEL, MILLISECOND, PAGE_FAULTS,
                             RARE_EVENT, REDRAW, TASK_CLOCK, TRACEPOINT, USER_STACK, counter, hpet)
from .support.shell import NOBODY

INVALID_SETTINGS = [
    [],
    [RARE_EVENT, "event_count=2"],
    [RARE_EVENT, "event_count=9"],
    [RARE_EVENT, f"event_count={2**32 - 1}"],
    [RARE_EVENT, RARE_EVENT, "event_count=1"],
    [RARE_EVENT, "flags=32"],
    [RARE_EVENT, "reserved=1"],
    *([RARE_EVENT, f"ring_size={size}"] for size in (0, 1 << 15, 3 << 16, 1 << 25, 1 << 31)),
    [RARE_EVENT, "stack_size=8"],
    *([RARE_EVENT, f"flags={USER_STACK}", f"stack_size={size}"] for size in (12, 16392, 2**32 - 8)),
    [RARE_EVENT, f"flags={USER_STACK}", f"ring_size={1 << 20}", "stack_size=65536"],
    *([counter(PAGE_FAULTS, 1, flags)] for flags in (0, KERNEL | 128, KERNEL | REDRAW)),
    *([counter(PAGE_FAULTS, period)] for period in (0, 1 << 63)),
    [counter(PAGE_FAULTS, 100001, KERNEL | FREQUENCY)],
    [counter(PAGE_FAULTS, 1, reserved=1)],
    [counter(PAGE_FAULTS, 1, source=3)],
    [counter(PAGE_FAULTS, MILLISECOND, source=HPET)],
    [counter(1, 1, perf_type=TRACEPOINT)],
    [counter(0, 1, perf_type=HARDWARE)],
    [counter(TASK_CLOCK, MILLISECOND)],
    [counter(CPU_CLOCK, 9999)],
    *([hpet(period)] for period in (0, 9999, 10**9 + 1)),
    [hpet(1000, KERNEL | FREQUENCY)],
    [hpet(), hpet()],
]


def misuse(guest, programs, scenario):
    return dict(line.split(": ") for line in guest.run(programs.misuse, scenario).stdout.splitlines())


def assert_no_more_nmis(guest):
    count = guest.nmi_count()
    guest.script("sleep 0.2")
    assert guest.nmi_count() == count > 0


@pytest.mark.parametrize("capability, error", [
    (None, "EPERM"), ("sys_ptrace", "EPERM"), ("perfmon", None), ("sys_admin", None)])
def test_who_may_open_the_device(device, capability, error):
    rights = [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"] if capability else []
    user = device.through(*NOBODY, *rights)
    assert [user.attempt(event)[0] for event in (hpet(), counter(CPU_CLOCK, MILLISECOND))] == [error] * 2


def test_root_needs_the_capability_too_and_a_user_namespace_does_not_give_it(device):
    for wrapper in (["/usr/bin/setpriv", "--bounding-set=-perfmon,-sys_admin"], [*NOBODY, "unshare", "-r"]):
        assert device.through(*wrapper).attempt(hpet())[0] == "EPERM"


def test_a_bad_configuration_is_refused_with_a_reason(device):
    cases = [
        *((settings, "EINVAL") for settings in INVALID_SETTINGS),
        *(([RARE_EVENT, f"version={version}"], "EPROTO") for version in (0, 3)),
        *(([RARE_EVENT, f"flags={CGROUP}", f"cgroup_fd={fd}"], "EBADF") for fd in (-1, 1, 99)),
        ([hpet(), RARE_EVENT, counter(0, MILLISECOND, perf_type=HARDWARE)], "ENOENT"),  # There is no PMU.
    ]
    for settings, expected in cases:
        error, reason = device.attempt(*settings)
        assert error == expected and reason, settings
    assert device.attempt(hpet(), *[RARE_EVENT] * 7)[0] is None


def test_bad_calls_fail_and_do_no_harm(guest, device, programs):
    expected = {
        "ok": ["version", "early poll", "configure", "stop before start", "start", "start again"],
        "EBUSY": ["second open", "configure again"],
        "ENOTTY": ["unknown command", "command of the wrong size"],
        "EFAULT": ["version to null", "configure from null", "configure from the kernel",
                   "configure cut short", "status cut short", "totals cut short", "run time to null",
                   "grow a mapping"],
        "EINVAL": ["read", "write", "early start", "early stop", "early status", "early totals", "early map",
                   "start with an argument", "map too little", "map too much", "map between rings",
                   "map privately", "early follow", "early run time", "follow without a family"],
        "ENXIO": ["map an absent CPU", "map a CPU that is 0 in 32 bits"],
    }
    assert misuse(guest, programs, "calls") == {call: error for error in expected for call in expected[error]}
    assert_no_more_nmis(guest)


def test_a_scribbled_ring_costs_only_records(guest, device, programs):
    assert misuse(guest, programs, "scribble") == {"drops": "counted", "afterwards": "records"}


def test_closing_the_device_stops_it_though_a_ring_is_mapped(guest, device, programs):
    assert misuse(guest, programs, "close") == {
        "before": "records", "after": "silent",
        "a new recorder's ring": "records", "the old ring meanwhile": "silent"}


@pytest.mark.any_kernel
def test_killing_the_daemon_stops_the_nmis_and_frees_the_module(daemon, guest, device, programs):
    daemon.control("--nmi-source=hpet", "--start")
    guest.run(programs.basic, 50)
    daemon.control("--dump")
    with guest.repeating(programs.forks, 20):
        daemon.kill()
    assert_no_more_nmis(guest)
    assert device.attempt(hpet())[0] is None
    report = daemon.report("-l", programs.basic)
    assert "hot75" in report.values("symbol")
    assert "cut-short" in [warning["code"] for warning in report["warnings"]]
    daemon.control("--deinit")
    assert guest.modules() == []


@pytest.mark.any_kernel
def test_a_stalled_daemon_reports_what_it_lost_and_keeps_every_task(daemon, guest, programs):
    daemon.control("--driver=module", "-e", "page-faults:1", "--start")
    pinned = guest.through("taskset", "1")
    guest.script(f"kill -STOP {daemon.pid()}")
    pinned.run(programs.page_faults, 20000)
    pinned.run(programs.forks, 20)
    guest.script(f"kill -CONT {daemon.pid()}")
    daemon.control("--shutdown")
    tree = daemon.report("--tree")
    assert tree["lost"] > 20000 - tree.task(comm="page_faults")["samples"] > 0
    assert "lost-samples" in [warning["code"] for warning in tree["warnings"]]
    assert len([task for task in tree["tasks"] if task["comm"] == "forks"]) == 21


@pytest.mark.parametrize("source", ["hpet", "timer"])
@pytest.mark.any_kernel
def test_cpus_may_come_and_go(daemon, guest, programs, source, scale):
    guest.set_online(1, False)
    daemon.control(f"--nmi-source={source}", "--separate=cpu", "--start")
    with guest.repeating(programs.forks, 20):
        for online in [True, False] * 3 * scale + [True]:
            guest.set_online(1, online)
    daemon.control("--dump")
    for mask in (1, 2):
        guest.through("taskset", mask).run(programs.basic, 100)
    daemon.control("--shutdown")
    rows = daemon.report("-l", "--group-by=cpu", programs.basic).rows
    assert {row["cpu"] for row in rows if row["symbol"] == "hot75" and row["samples"] > 10} == {0, 1}
