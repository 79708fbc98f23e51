"""How far capabilities reach in place of root, on kernels that are stricter than a recent one."""

import pytest

from .support.shell import NOBODY, GuestDaemon

PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def daemon_with(guest, capabilities):
    return GuestDaemon(guest.through(*NOBODY, f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"))


@pytest.fixture
def lenient_guest(guest):
    usual = guest.read(PARANOID).strip()
    guest.write(PARANOID, 2)
    yield guest
    guest.write(PARANOID, usual)


@pytest.mark.parametrize("may_trace", [False, True])
@pytest.mark.any_kernel
def test_a_process_of_roots_that_was_running_before(lenient_guest, programs, may_trace):
    daemon = daemon_with(lenient_guest, "+perfmon,+bpf" + (",+sys_ptrace,+syslog" if may_trace else ""))
    with lenient_guest.start_waiting(programs.basic, 100):
        daemon.control("--start")
    assert daemon.driver().endswith("tasks from bpf")
    daemon.control("--shutdown")
    report = daemon.report("-l")
    assert ("hot75" in report.values("symbol")) == may_trace
    assert ("CAP_SYS_PTRACE" in report.warnings().get("hidden-mappings", "")) != may_trace
    assert ("CAP_SYSLOG" in str(report.warnings())) != may_trace
