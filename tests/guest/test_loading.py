"""Building, installing, loading and unloading the module, and doing without it."""

import re

import pytest

from live.test_opannotate import assert_loops_hold_the_samples

from .support.device import CPU_CLOCK, MILLISECOND, RARE_EVENT, counter, hpet
from .support.machine import on_one_cpu

INSTALLED = "/lib/modules/*/updates/opkin.ko"
BY_HPET = "Driver: module, sampling by hpet (NMI), tasks from module"


def test_it_builds_without_warnings(installation):
    assert "opkin.ko" in installation.build_output
    assert re.findall(r"(?im)^.*\bwarning\b.*$", installation.build_output) == []


def test_it_is_installed_for_the_kernel_that_it_was_built_for(installation, kernel):
    folder = installation.root / "lib/modules" / kernel.release()
    assert (folder / "modules.dep").read_text() == "updates/opkin.ko:\n"
    assert (folder / "updates/opkin.ko").is_file()


@on_one_cpu
@pytest.mark.any_kernel
def test_a_bare_start_loads_it_and_deinit_unloads_it(guest, programs, basic_rounds):
    assert guest.modules() == []
    guest.run("opcontrol", "--start")
    assert guest.modules() == ["opkin"]
    assert BY_HPET in guest.run("opcontrol", "--status").stdout.splitlines()
    guest.run(*basic_rounds)
    guest.run("opcontrol", "--deinit")
    assert guest.modules() == []
    assert "oprofiled" not in guest.script("ps").stdout.replace("[oprofiled]", "")

    text = guest.run("opreport", "-l", programs.basic).stdout
    assert re.search(r"module.*hpet", text)
    shares = {name: float(share) for share, name in re.findall(r"(?m)^\d+ +([\d.]+) .*\b(hot\d\d)$", text)}
    assert shares == pytest.approx({"hot75": 75, "hot25": 25}, abs=3)
    assert_loops_hold_the_samples(guest.run("opannotate", "--source", programs.basic).stdout)


@pytest.mark.any_kernel
def test_one_that_is_already_loaded_is_used_as_it_is(daemon, guest):
    # With nothing installed, it could not be loaded a second time.
    guest.script(f"insmod {INSTALLED}; mount -t tmpfs none /lib/modules")
    daemon.control("--init")
    daemon.control("--start-daemon")
    assert daemon.driver() == BY_HPET
    daemon.control("--shutdown")
    assert guest.modules() == ["opkin"]
    guest.script("umount /lib/modules")


@pytest.mark.any_kernel
def test_without_it_auto_goes_on_with_perf_and_says_why(daemon, guest):
    guest.script("mount -t tmpfs none /lib/modules")
    notices = daemon.control("--start").stderr
    (line,) = [line for line in notices.splitlines() if "module" in line]
    assert "perf" in line and "Module opkin not found" in line
    assert daemon.driver().startswith("Driver: perf")
    daemon.control("--deinit")
    assert "Module opkin not found" in daemon.refusal("--driver=module", "--start")
    guest.script("umount /lib/modules")


@pytest.mark.any_kernel
def test_a_damaged_one_is_refused_with_the_kernels_reason(daemon, guest):
    guest.script(f"head -c 4096 {INSTALLED} >cut; mount --bind cut {INSTALLED}")
    assert re.search("could not insert 'opkin': (Exec format|Invalid)",
                     daemon.refusal("--driver=module", "--init"))
    guest.script(f"umount {INSTALLED}")


@pytest.mark.any_kernel
def test_it_serves_one_recorder_and_stays_loaded_for_it(daemon, guest, device, programs):
    with device.held_by(programs.basic, RARE_EVENT):
        assert device.attempt(RARE_EVENT)[0] == "EBUSY"
        assert "another recorder" in daemon.refusal("--driver=module", "--start")
        assert "Another recorder" in daemon.refusal("--deinit")
        guest.run("operf", programs.basic, 10)
        assert guest.report()["driver"] == "perf"
    assert device.attempt(RARE_EVENT)[0] is None


@pytest.mark.timeout(3600)
def test_fifty_cycles_of_loading_recording_and_unloading_under_fork_load(guest, programs, scale):
    with guest.repeating(programs.forks, 20):
        for _ in range(5 * scale):
            cycles = [f"insmod {INSTALLED}; {programs.recorder} {event} -- {programs.forks} 1; rmmod opkin"
                      for event in [hpet(), counter(CPU_CLOCK, MILLISECOND)] * 5]
            output = guest.script("\n".join(cycles)).stdout
            assert output.count('"error":null') == 10 <= output.count('"type":"fork"')
    assert guest.modules() == []
