"""The module takes the HPET only where that is safe, and leaves it as it was."""

import pytest

from .support.device import CPU_CLOCK, MILLISECOND, Capture, counter, hpet
from .support.machine import Hardware, on_one_cpu

# The registers of QEMU's three comparators, except for the first one's value, which is the kernel's.
COMPARATOR_WORDS = [0xfed00100 + 0x20 * number + offset for number in range(3)
                    for offset in (0x00, 0x08, 0x0c, 0x10, 0x14) if number > 0 or offset not in (0x08, 0x0c)]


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
def test_every_nmi_is_claimed_though_the_kernels_clock_is_slow(guest, device, programs):
    assert len(samples_of(device, programs, hpet())) > 50
    guest.machine.assert_no_trouble()


@pytest.mark.parametrize("hardware, reason", [
    (Hardware(cpus=1, hpet=False), "the firmware describes no HPET"),
    (Hardware(cpus=1, hpet_msi=False), "no spare HPET comparator can send periodic messages"),
], ids=["no-hpet", "no-msi"])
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
