"""A file system that stops answering costs the names of its own programs, and nothing else."""

import contextlib

import pytest

from live.support.shell import wait_until

from .support.kernel import SERIES

# The newest kernel has FUSE built in.
pytestmark = pytest.mark.parametrize("kernel", SERIES[-1:], indirect=True, scope="session")


@contextlib.contextmanager
def running_from_fuse(guest, programs, option=""):
    """The file system hangs while the file `hang` exists. Gives the pid of the program."""
    pids = guest.script(f"""mkdir mnt; {programs.hung_fs} {programs.basic} $PWD/hang mnt {option} & echo $!
        until [ -e mnt/prog ]; do sleep 0.1; done
        mnt/prog 1e9 & echo $!
        until grep -q libc /proc/$!/maps && grep -q mnt/prog /proc/$!/maps; do sleep 0.1; done
        sleep 1""").stdout.split()
    yield pids[1]
    guest.script(f"""rm -f hang; kill {pids[1]}; until umount mnt; do sleep 0.1; done
        while pidof oprofiled hung_fs; do sleep 0.1; done""")


def hot_samples(daemon, *selection):
    return daemon.report("-l", *selection).samples_by("symbol").get("hot75", 0)


@pytest.mark.parametrize("stacks", [0, 16])
def test_others_are_recorded_and_every_action_works(daemon, guest, programs, stacks):
    with running_from_fuse(guest, programs) as pid:
        guest.script("echo >hang; sleep 1.1")
        daemon.control("--driver=perf", "--frequency=200", f"--callgraph={stacks}", "--start")
        guest.run(programs.basic, 300)
        assert daemon.status()[0].startswith("Daemon running")
        daemon.control("--dump")
        daemon.control("--shutdown")
        daemon.record("/bin/true")
        guest.script("rm hang")
    assert hot_samples(daemon, programs.basic) > 50
    report = daemon.report("-l", f"tgid:{pid}")
    assert report["samples"] > 50 and {each["state"] for each in report["recordings"]} == {"finished"}
    assert "host-timeout" in report.warnings() and "its file system did not answer" in str(report["warnings"])


def test_a_hang_in_the_middle_of_a_recording(daemon, guest, programs):
    with running_from_fuse(guest, programs) as pid:
        daemon.control("--driver=perf", "--frequency=200", "--callgraph=16", "--start-daemon")
        guest.script("echo >hang; sleep 1.1")
        daemon.control("--start")
        guest.run(programs.basic, 300)
        daemon.control("--dump")
        assert hot_samples(daemon, programs.basic) > 50
        guest.script("rm hang")
        wait_until(lambda: hot_samples(daemon, f"tgid:{pid}") > 20, "its program has names again")
        daemon.control("--shutdown")


def test_a_process_outside_the_cgroup_is_left_alone(daemon, guest, programs):
    inside = guest.make_cgroup("/job")
    with running_from_fuse(guest, programs):
        guest.script("echo >hang; sleep 1.1")
        daemon.control("--driver=perf", "--frequency=200", "--cgroup=/job", "--start")
        pid = daemon.pid()
        inside.run(programs.basic, 300)
        daemon.control("--shutdown")
        guest.script(f"while [ -e /proc/{pid} ]; do sleep 0.1; done")
        assert hot_samples(daemon, programs.basic) > 50 and "host-timeout" not in daemon.report().warnings()


def test_the_keepers_child_may_inherit_a_file_that_cannot_be_closed(daemon, guest, programs):
    """The keeper forks to read the DWARF of a program that is too large to copy."""
    inside = guest.make_cgroup("/job")
    with running_from_fuse(guest, programs, "flush"):
        guest.script(f"""cp {programs.basic} app
            oprofiled --foreground --start --session-dir=session --driver=perf --frequency=200 \\
                --cgroup=/job --max-image-size=0 3<mnt/prog >log 2>&1 &
            until grep -q started log; do sleep 0.1; done; echo >hang""")
        inside.run(guest.home / "app", 300)
        daemon.control("--dump")
        guest.script("rm app")
        assert hot_samples(daemon, "lib-image:*/app") > 50
        guest.script("rm hang")
        daemon.control("--shutdown")
