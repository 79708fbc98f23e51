"""The module takes the HPET only where that is safe, and leaves it as it was."""

import contextlib

import pytest

from live.support.shell import wait_until

from .support.device import CPU_CLOCK, MILLISECOND, Capture, counter, hpet
from .support.machine import Hardware, on_one_cpu

# The registers of QEMU's three comparators, except for the first one's value, which is the kernel's.
COMPARATOR_WORDS = [0xfed00100 + 0x20 * number + offset for number in range(3)
                    for offset in (0x00, 0x08, 0x0c, 0x10, 0x14) if number > 0 or offset not in (0x08, 0x0c)]

SWAPPED_NMIS = "/sys/module/helper/parameters/swapped_nmis"

# Each of these makes an unknown NMI fatal.
UNKNOWN_NMI_PANIC = "/proc/sys/kernel/unknown_nmi_panic"
UNRECOVERED_NMI_PANIC = "/proc/sys/kernel/panic_on_unrecovered_nmi"
WATCHDOG = "/proc/helper/watchdog"


@contextlib.contextmanager
def switched_on(guest, file):
    guest.write(file, 1)
    yield
    guest.write(file, 0)


def wait_for_nmis(guest, arriving):
    for _ in range(50):
        before = guest.nmi_count()
        guest.script("sleep 0.2")
        if (guest.nmi_count() > before) == arriving:
            return
    pytest.fail("no NMIs arrive" if arriving else "NMIs still arrive")


def comparators(guest):
    return guest.script("; ".join(f"devmem {address:#x}" for address in COMPARATOR_WORDS)).stdout.split()


def samples_of(device, programs, event):
    capture = device.record([event], programs.basic, 50)
    return capture.select("sample", tid=capture["pid"])


def test_the_comparator_is_restored_and_can_be_used_again(guest, device, programs):
    before = comparators(guest)
    with device.held_by(programs.basic, hpet()):
        assert comparators(guest) != before
    assert comparators(guest) == before
    guest.run(programs.use_hpet)
    assert samples_of(device, programs, hpet()) != []


def test_a_comparator_that_is_in_use_is_left_alone(guest, device, programs):
    with guest.start_waiting(programs.use_hpet):
        assert device.attempt(hpet()) == ("ENODEV", "every capable HPET comparator is in use")


@on_one_cpu
def test_no_more_nmis_are_claimed_than_the_hpet_sent(guest, device, helper, programs):
    period = 250 * MILLISECOND
    # Not through the shell, for which an unknown NMI is trouble.
    _, output, errors = guest.machine.execute(
        f"{programs.recorder} {hpet(period)} -- sh -c 'echo 100 >/proc/helper/nmi'")
    capture = Capture(output, errors)
    # Each that is claimed becomes a sample. The kernel reports only the first few of the rest.
    assert len(capture.select("sample")) <= capture["first_event_count"] // period + 1 < 50
    assert "NMI received for unknown reason" in guest.machine.new_messages()


@pytest.mark.parametrize("hardware", [Hardware(cpus=1, clock_speed=0.5)], ids=["slow-clock"])
@pytest.mark.any_kernel
def test_every_nmi_is_claimed_though_the_kernels_clock_is_slow(guest, device, programs):
    assert len(samples_of(device, programs, hpet())) > 50
    guest.machine.assert_no_trouble()


@on_one_cpu
def test_every_nmi_is_claimed_though_a_backtrace_delays_a_redraw(guest, device, helper):
    guest.write("/proc/helper/swap_nmis_at_redraws", 20)
    device.record([hpet(), "stall"], "sh", "-c", f"until [ $(cat {SWAPPED_NMIS}) -ge 5 ]; do sleep 0.1; done")
    guest.machine.assert_no_trouble()


def test_a_backtrace_may_send_its_nmi_long_after_sampling_stops(guest, device, helper):
    device.through("taskset", "1").record([hpet(), "stall"], "sh", "-c", f"""
        taskset 2 sh -c 'echo 700 >/proc/helper/swap_one_nmi; echo >sent' &
        until [ $(cat {SWAPPED_NMIS}) = 1 ]; do sleep 0.01; done""")
    guest.script("until [ -e sent ]; do sleep 0.1; done")


@on_one_cpu
def test_a_program_that_takes_the_comparator_gets_interrupts_and_not_nmis(guest, device, programs):
    device.record([hpet()], programs.use_hpet)
    guest.machine.assert_no_trouble()


@on_one_cpu
def test_no_nmi_is_sent_where_an_unknown_one_would_panic(guest, device, helper):
    nmis_before = guest.nmi_count()
    for switch, reason in [(UNKNOWN_NMI_PANIC, "kernel.unknown_nmi_panic is set"),
                           (UNRECOVERED_NMI_PANIC, "kernel.panic_on_unrecovered_nmi is set"),
                           (WATCHDOG, "panic_on_nmi [helper] handles unknown NMIs")]:
        with switched_on(guest, switch):
            error, given = device.attempt(hpet())
        assert error == "EBUSY" and reason in given
    assert guest.nmi_count() == nmis_before


@on_one_cpu
@pytest.mark.any_kernel
def test_where_an_unknown_nmi_would_panic_auto_takes_the_timer(daemon, guest):
    with switched_on(guest, UNKNOWN_NMI_PANIC):
        assert "kernel.unknown_nmi_panic is set" in daemon.refusal("--nmi-source=hpet", "--start")
        assert "kernel.unknown_nmi_panic is set" in daemon.control("--nmi-source=auto", "--start").stderr
        assert daemon.driver().startswith("Driver: module, sampling by timer (not NMI)")
        daemon.control("--shutdown")


@on_one_cpu
def test_the_setting_is_seen_by_a_recorder_that_has_no_proc(guest, device):
    hidden = device.through("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh")
    assert hidden.attempt(hpet())[0] is None
    with switched_on(guest, UNKNOWN_NMI_PANIC):
        error, reason = hidden.attempt(hpet())
    assert error == "EBUSY" and "kernel.unknown_nmi_panic is set" in reason


@on_one_cpu
@pytest.mark.any_kernel
def test_the_hpet_rests_while_an_unknown_nmi_would_panic(daemon, guest, helper):
    daemon.control("--nmi-source=hpet", "--start")
    for switch in (UNKNOWN_NMI_PANIC, WATCHDOG):
        with switched_on(guest, switch):
            wait_for_nmis(guest, arriving=False)
        wait_for_nmis(guest, arriving=True)
    daemon.control("--stop")
    with switched_on(guest, UNKNOWN_NMI_PANIC):
        assert "cannot start sampling" in daemon.refusal("--start")
    daemon.control("--shutdown")
    (recording,) = daemon.report()["recordings"]
    # Twice it rested for 200 periods or more.
    assert recording["counters"]["throttled.missed-interrupts"] >= 300


@on_one_cpu
@pytest.mark.any_kernel
def test_a_daemon_that_chose_the_hpet_goes_on_by_the_timer(daemon, guest, programs):
    daemon.control("--start")
    with switched_on(guest, UNKNOWN_NMI_PANIC):
        wait_until(lambda: "sampling by timer" in daemon.driver(), "it has changed its source")
        guest.run(programs.basic, 25)
        daemon.control("--shutdown")
    report = daemon.report("-l", programs.basic)
    assert [recording["sample_source"] for recording in report["recordings"]] == ["hpet", "timer"]
    assert "hot75" in report.values("symbol") and "source-changed" in report.warnings()


@pytest.mark.parametrize("hardware, reason", [
    (Hardware(cpus=1, hpet=False), "the firmware describes no HPET"),
    (Hardware(cpus=1, hpet_msi=False), "no spare HPET comparator can send periodic messages"),
], ids=["no-hpet", "no-msi"])
@pytest.mark.any_kernel
def test_without_a_capable_hpet_auto_takes_the_timer(daemon, guest, programs, reason):
    assert reason in daemon.refusal("--nmi-source=hpet", "--start")
    assert reason in daemon.control("--start").stderr
    assert daemon.driver().startswith("Driver: module, sampling by timer (not NMI)")
    guest.run(programs.basic, 50)
    daemon.control("--shutdown")
    report = daemon.report("-l", programs.basic)
    assert report["nmi"] is False and "hot75" in report.values("symbol")


@pytest.mark.parametrize("hardware", [Hardware(cpus=3, kernel_options="maxcpus=1")], ids=["maxcpus=1"])
def test_no_nmi_is_sent_to_a_cpu_that_was_never_started(guest, device, programs):
    assert samples_of(device, programs, hpet()) != []
    guest.set_online(1, True)
    error, reason = device.attempt(hpet())
    assert error == "ENODEV" and "a CPU that was never started" in reason
    assert samples_of(device, programs, counter(CPU_CLOCK, MILLISECOND)) != []
    guest.set_online(2, True)
    assert samples_of(device.through("taskset", "4"), programs, hpet()) != []
