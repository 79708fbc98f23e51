"""The recorder keeps no mount busy, and does not read /proc for each thread of a runtime."""

import re
import shutil
from pathlib import Path

import pytest

from .support.daemon import Daemon
from .support.shell import finish, go_on_until_ready, wait_until


@pytest.fixture
def mounted(shell, cgroup):
    """A daemon whose shell has a mount namespace of its own, with a file system on `disk`."""
    (shell.home / "disk").mkdir()
    script = "mount -t tmpfs none disk && echo ready && exec cat"
    with shell.start("/usr/bin/unshare", "--mount", "/bin/sh", "-c", script) as holder:
        assert holder.stdout.readline() == "ready\n"
        inside = shell.through("nsenter", f"--target={holder.pid}", "--mount", f"--wdns={shell.home}")
        daemon = Daemon(inside, shell.home / "session")
        daemon.disk = Path(f"/proc/{holder.pid}/root{shell.home}/disk")
        daemon.control(f"--cgroup={cgroup.folder}", "--callgraph=16", "--start")
        yield daemon
        daemon.close()


def unmount_within_two_windows(daemon):
    """Windows are the daemon's own seconds, which a busy machine stretches."""
    def recorded_seconds():
        with daemon.shell.start("opreport", daemon.option, "--stats", "--format=json") as opreport:
            return int(re.search(r'"duration_ns":(\d+)', opreport.communicate()[0])[1]) / 1e9

    daemon.control("--dump")
    start = recorded_seconds()
    wait_until(lambda: recorded_seconds() > start + 1.9, "two more windows have been stored")
    daemon.shell.run("/bin/umount", "disk")


@pytest.mark.alone  # Another recorder of the whole machine would hold the files too.
@pytest.mark.sanitized
def test_a_program_that_has_exited(mounted, cgroup, basic):
    shutil.copy(basic, mounted.disk / "app")
    cgroup.enter(mounted.shell).run(mounted.shell.home / "disk/app", 50)
    unmount_within_two_windows(mounted)
    assert "hot75" in mounted.report("-l", "*/disk/app").values("symbol")


@pytest.mark.alone
@pytest.mark.sanitized
@pytest.mark.parametrize("is_sampled", [True, False])
def test_a_library_that_was_closed(mounted, cgroup, workloads, basic, is_sampled):
    shutil.copy(workloads.busy_library(), mounted.disk / "busy.so")
    cgroup.enter(mounted.shell).run(basic, 10)
    shell = cgroup.enter(mounted.shell) if is_sampled else mounted.shell
    program = workloads.build("closes_library.c")
    with shell.start_waiting(program, shell.home / "disk/busy.so", 100) as process:
        (mounted.disk / "busy.so").unlink()  # Only the recorder's hold can give it names now.
        go_on_until_ready(process)
        unmount_within_two_windows(mounted)
        finish(process)
    assert ("in_library" in mounted.report("-l").values("symbol")) == is_sampled


@pytest.mark.alone  # The daemon opens the files of all that starts on the machine.
def test_idle_threads_cost_nothing_while_generated_code_is_unwound(daemon, cgroup, workloads):
    def bytes_read():
        daemon.control("--dump")
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{daemon.pid()}/io").read_text())[1])

    daemon.control(f"--cgroup={cgroup.folder}", "--callgraph=16", "--start")
    with cgroup.enter(daemon.shell).start_waiting(workloads.build("jit_threads.c"), 1000, 1000) as process:
        before = bytes_read()
        go_on_until_ready(process)
        spent = bytes_read() - before
        finish(process)
    assert daemon.report()["samples"] > 1000
    # Reading the threads once takes half a megabyte. The rest is for what else the machine may start.
    assert spent < 1_500_000
