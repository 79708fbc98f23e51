"""A disk that fills up: a small tmpfs, in a mount namespace of the test's own."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from .support.daemon import Daemon
from .support.shell import finish, wait_until

pytestmark = pytest.mark.root

MIB = 1 << 20


class SmallDisk:
    def __init__(self, shell, holder):
        self.shell = shell.through("nsenter", f"--target={holder.pid}", "--mount", f"--wdns={shell.home}")
        self.path = shell.home / "disk"
        self.session_dir = self.path / "session"
        self.option = f"--session-dir={self.session_dir}"
        self.filler = Path(f"/proc/{holder.pid}/root{self.path}/filler")

    def fill(self):
        with open(self.filler, "ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))

    def leave_free(self, size):
        disk = os.statvfs(self.filler.parent)
        with open(self.filler, "ab") as file:
            file.write(bytes(disk.f_bavail * disk.f_frsize - size))

    def make_room(self):
        self.filler.unlink()


@pytest.fixture
def disk(shell):
    (shell.home / "disk").mkdir()
    script = "mount -t tmpfs -o size=32m,mode=755 none disk && echo ready && exec cat"
    with shell.start("/usr/bin/unshare", "--mount", "/bin/sh", "-c", script) as holder:
        assert holder.stdout.readline() == "ready\n"
        yield SmallDisk(shell, holder)


@pytest.fixture
def daemon(disk):
    daemon = Daemon(disk.shell, disk.session_dir)
    yield daemon
    daemon.close()


def unstored(daemon):
    lines = [line for line in daemon.status() if line.startswith("Samples that could not be stored: ")]
    return int(lines[0].split()[-1]) if lines else 0


def is_storing(daemon):
    return not any(line.startswith("Not storing samples: ") for line in daemon.status())


@pytest.mark.sanitized
def test_the_daemon_counts_what_it_cannot_store_and_resumes(daemon, disk, cgroup, basic, unit):
    inside = cgroup.enter(disk.shell)
    basic = Path(shutil.copy(basic, disk.shell.home))
    daemon.control(f"--cgroup={cgroup.name}", "--callgraph=16", "--start")
    disk.fill()
    with inside.start_waiting(basic, unit) as survivor:
        inside.run(basic, unit)
        assert "No space left" in daemon.refusal("--dump")
        assert not is_storing(daemon)
        assert unstored(daemon) > 3 * unit

        disk.make_room()
        wait_until(lambda: is_storing(daemon), "it resumes")
        daemon.control("--dump")
        lost = unstored(daemon)
        finish(survivor, stdin="\n")
    daemon.control("--shutdown")

    basic.unlink()  # Names must come from the copy, which failed at first.
    report = daemon.report("-l")
    assert report["lost"] == lost
    assert sum(row["samples"] for row in report.rows if row["symbol"] == "hot75") > 2 * unit
    assert not {"damaged", "cut-short", "lost-entries"} & report.warnings().keys()


@pytest.mark.sanitized
def test_the_count_is_stored_even_if_the_disk_stays_full(daemon, disk, cgroup, basic, unit):
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    disk.fill()
    cgroup.enter(disk.shell).run(basic, unit)
    assert "No space left" in daemon.control("--shutdown", status=1).stderr
    assert daemon.processes() == []
    report = daemon.report()
    assert report["lost"] > 3 * unit
    assert "cut-short" not in report.warnings()


@pytest.mark.alone  # The storm uses up every pid, and floods recordings of the machine.
def test_a_storm_of_tasks_leaves_the_living_their_ancestors(daemon, disk, cgroup, workloads, unit):
    storm = workloads.build("task_storm.c")
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    disk.fill()
    cgroup.enter(disk.shell).run(storm, 1, 30000)
    time.sleep(2.1)  # Tasks are remembered for this long after they exit, and a storm may take less.
    with cgroup.enter(disk.shell).start_waiting(storm, unit, 30000) as process:
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"
        daemon.refusal("--dump")
        disk.make_room()
        wait_until(lambda: is_storing(daemon), "it resumes")
        finish(process, stdin="\n")
    daemon.control("--shutdown")
    report = daemon.report("--tree")
    assert len(report["tasks"]) <= 30002, "nothing is left of the first storm"
    assert report.task(comm="survivor")["samples"] > unit
    assert report.task(comm="survivor")["creator"] is not None
    assert "lost-entries" not in report.warnings()
    assert "tasks: " in disk.shell.run("opreport", disk.option, "--stats").stdout


def test_reset_works_on_a_full_disk(daemon, disk, cgroup, basic):
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    cgroup.enter(disk.shell).run(basic, 30)
    daemon.control("--shutdown")
    disk.fill()
    daemon.control("--reset")
    assert "current" not in disk.shell.run("/bin/ls", disk.session_dir / "samples").stdout


def test_operf_lets_its_command_finish(disk, basic, unit):
    script = f"{basic} {unit}; echo done; exit 7"
    with disk.shell.start_waiting("operf", disk.option, "/bin/sh", "-c", script) as operf:
        wait_until(lambda: list(disk.filler.parent.glob("session/samples/current/windows*")), "it has begun")
        disk.fill()
        result = finish(operf, status=7, stdin="\n")
    assert result.stdout == "done\n"
    assert "write-failed" in result.stderr and "No space left" in result.stderr


def test_operf_names_the_cause_of_a_loss_after_the_disk_has_room_again(disk, basic):
    def accounts():
        with disk.shell.start("opreport", disk.option, "--stats", "--format=json") as opreport:
            return json.loads(opreport.communicate()[0] or "{}")

    with disk.shell.start_waiting("operf", disk.option, "/bin/sh", "-c", f"{basic} 100; read go") as operf:
        wait_until(lambda: list(disk.filler.parent.glob("session/samples/current/windows*")), "it has begun")
        disk.fill()
        print(file=operf.stdin, flush=True)
        wait_until(lambda: accounts().get("lost", 0) > 0, "samples are lost")
        disk.make_room()
        duration = accounts()["recordings"][0]["duration_ns"]
        wait_until(lambda: accounts()["recordings"][0]["duration_ns"] > duration + 2e9, "it is storing again")
        result = finish(operf, stdin="\n")
    assert "samples were not stored" in result.stderr and "No space left" in result.stderr


@pytest.mark.parametrize("output", ["--session-dir=disk/session", "--stream=disk/stream"])
def test_copies_leave_the_command_its_space_and_names_are_kept(disk, basic, output):
    program = Path(shutil.copy(basic, disk.shell.home))
    with open(program, "ab") as file:
        file.write(os.urandom(16 * MIB))
    script = f"{program} 50; sleep 0.5; head -c {26 * MIB} /dev/zero >disk/output"
    assert "too little room" in disk.shell.run("operf", output, "sh", "-ec", script).stderr
    program.unlink()
    if "stream" in output:
        disk.shell.run("/bin/rm", "disk/output")
        disk.shell.run("opimport", disk.option, "disk/stream")
    report = disk.shell.report(disk.option, "-l", program)
    assert "hot75" in report.values("symbol") and report["lost"] == 0
    assert "left to other programs" in report.warnings()["no-lines"]


@pytest.mark.parametrize("output", ["--session-dir=disk/session", "--stream=disk/stream"])
def test_samples_leave_the_command_its_space(disk, workloads, output):
    disk.leave_free(MIB // 2)
    program = workloads.build("many_stacks.c")
    script = f"{program} 600; sleep 1.1; head -c {MIB // 4} /dev/zero >disk/output; echo $?"
    with disk.shell.start("operf", output, "-g", "--frequency=10000", "sh", "-c", script) as operf:
        stdout, stderr = operf.communicate()
    assert stdout == "0\n", stderr
    assert "write-failed" in stderr and "left to other programs" in stderr


def run_until_it_writes(process, directory):
    """For a process that is stopped. The kernel stops it again at its next write in that directory."""
    fd = os.open(directory, os.O_RDONLY)
    fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGSTOP)
    fcntl.fcntl(fd, fcntl.F_SETOWN, process.pid)
    fcntl.fcntl(fd, fcntl.F_NOTIFY, fcntl.DN_MODIFY)
    process.send_signal(signal.SIGCONT)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    os.close(fd)


def test_a_copy_is_given_up_when_the_disk_fills_meanwhile(disk, basic):
    program = Path(shutil.copy(basic, disk.shell.home))
    os.truncate(program, 16 * MIB)
    images = disk.filler.parent / "session/images"
    disk.shell.run("/bin/mount", "-o", "remount,size=2g", "disk")
    with disk.shell.start_waiting("operf", disk.option, program, 50) as operf:
        operf.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, operf.pid, os.WSTOPPED)
        print(file=operf.stdin, flush=True)
        while not any(draft.stat().st_size > 6 * MIB for draft in images.glob(".copying*")):
            run_until_it_writes(operf, images)
        disk.shell.run("/bin/mount", "-o", "remount,size=64m", "disk")
        operf.send_signal(signal.SIGCONT)
        finish(operf)
    assert max(file.stat().st_size for file in images.iterdir()) < 6 * MIB
    program.unlink()
    assert "hot75" in disk.shell.report(disk.option, "-l", program).values("symbol")


def test_the_session_leaves_the_command_its_inodes(disk, basic):
    disk.shell.run("/bin/mount", "-o", "remount,nr_inodes=100", "disk")
    script = f"""
        for i in $(seq 40); do cp {basic} app$i; echo $i >>app$i; ./app$i 1; done
        sleep 1.1; for i in $(seq 45); do : >disk/output$i; done; echo done"""
    with disk.shell.start("operf", disk.option, "sh", "-ec", script) as operf:
        stdout, stderr = operf.communicate()
    assert stdout == "done\n", stderr
    assert "room to" in stderr or "inodes" in stderr, "the recorder ran short"


def test_the_daemons_bound_is_lowered_to_fit_the_disk(daemon, cgroup):
    started = daemon.control(f"--cgroup={cgroup.name}", "--start")
    assert "--max-size=1GiB is lowered to 10MiB" in started.stderr


def test_a_limit_on_file_size_is_a_full_disk_and_the_commands_own_business(shell, basic):
    script = f"{basic} 50; grep SigIgn /proc/self/status"
    limited = shell.through("prlimit", "--fsize=8192")
    assert limited.run("operf", "/bin/sh", "-c", script).stdout == limited.run("/bin/sh", "-c", script).stdout
    assert "hot75" in shell.report("-l", basic).values("symbol")
