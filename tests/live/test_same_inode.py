"""Different programs with one path and one inode number, as in containers on btrfs snapshots or overlays."""

import shutil
import sys
from pathlib import Path

import pytest

from .support.recording import attached
from .support.shell import Shell, finish

pytestmark = pytest.mark.root

# Run by the loader, a program is mapped as a library is, and /proc/PID/exe does not lead to it.
LOADER = "/lib64/ld-linux-x86-64.so.2"

without_root = pytest.mark.parametrize("user", ["unprivileged_recorder"], indirect=True)
on_an_overlay = pytest.mark.parametrize("file_system", ["overlay"])

# Each mounts root1 and root2.
MAKE_ROOTS = {
    "overlay": """
        for v in 1 2; do
            mkdir low$v high$v; mount -t tmpfs none low$v; mount -t tmpfs none high$v; mkdir high$v/u high$v/w
            fill low$v $v
            mount -t overlay -o lowerdir=low$v,upperdir=high$v/u,workdir=high$v/w none root$v
        done""",
    # In one transaction, so that even the inodes' generations agree.
    "btrfs": """
        truncate --size=64M disk; mkfs.btrfs --quiet --mixed disk >&2; mkdir top; mount -o loop disk top
        btrfs --quiet subvolume create top/base
        for v in 1 2; do btrfs --quiet subvolume snapshot top/base top/$v; done
        for v in 1 2; do fill top/$v $v; mount --bind top/$v root$v; done""",
}


@pytest.fixture(params=MAKE_ROOTS)
def file_system(request):
    if request.param == "btrfs" and not (shutil.which("mkfs.btrfs", path="/usr/sbin:/sbin")
                                         and Path("/dev/loop-control").exists()
                                         and "btrfs" in Path("/proc/filesystems").read_text()):
        pytest.skip("needs btrfs-progs, loop devices, and btrfs in the kernel")
    return request.param


@pytest.fixture
def twins(user, workloads, file_system):
    """A shell that sees version 1 of rebuilt.c in app/. Below root2/, that path has version 2."""
    for version in (1, 2):
        for name, flags in (("static", ["-static"]), ("dynamic", [])):
            shutil.copy(workloads.build("rebuilt.c", f"-DVERSION={version}", *flags),
                        user.home / f"{name}{version}")
    script = f"""
        PATH=$PATH:/usr/sbin:/sbin
        fill() {{
            mkdir -p $1$PWD/app
            for name in static dynamic; do install -m 777 $name$2 $1$PWD/app/$name; done
        }}
        mkdir app root1 root2
        {MAKE_ROOTS[file_system]}
        mount --bind root1$PWD/app app
        test $(stat -c %i app/static) = $(stat -c %i root2$PWD/app/static)
        sleep 0.02; echo ready; exec cat"""
    with Shell(user.bindir, user.home).start("/usr/bin/unshare", "--mount", "sh", "-ec", script) as holder:
        assert holder.stdout.readline() == "ready\n", holder.stderr.read()
        yield Shell(user.bindir, user.home,
                    ["nsenter", f"--target={holder.pid}", "--mount", f"--wdns={user.home}", *user.wrapper])


def as_root(twins):
    return Shell(twins.bindir, twins.home, twins.wrapper[:4])


def second_by_chroot(shell):
    return f"unshare --map-root-user --root=root2 {shell.home}/app/static"


def second_by_mount(shell):
    return (f"unshare --map-root-user --mount sh -c "
            f"'mount --bind root2{shell.home}/app app && exec {LOADER} app/dynamic $0'")


def samples_by_name(shell):
    return shell.report("-l", "lib-image:*/app/*").samples_by("symbol")


def assert_three_to_one(shell):
    report = shell.report("-l", "lib-image:*/app/*")
    report.assert_shares("symbol", {"v1_hot": 25, "v2_hot": 75, "v2_cold": 0})


def test_each_process_gets_the_names_of_its_own_file(twins):
    twins.run("operf", "sh", "-ec", f"app/static 50; {second_by_chroot(twins)} 150; "
                                    f"{second_by_mount(twins)} 150; app/dynamic 50")
    assert_three_to_one(twins)


def test_processes_that_were_running_already(twins):
    with (twins.start_waiting("/bin/sh", "-c", f"exec {LOADER} app/dynamic 100") as first,
          twins.start_waiting("/bin/sh", "-c", f"exec {second_by_mount(twins)} 150") as second,
          twins.start_waiting("/bin/sh", "-c", f"exec {second_by_chroot(twins)} 150") as third,
          attached(twins, "--pid", f"{first.pid},{second.pid},{third.pid}") as operf):
        for process in (first, second, third, operf):
            finish(process)
    assert_three_to_one(twins)


def while_the_recorder_is_stopped(script):
    """It reads the mappings of these processes only when they have gone."""
    return ["operf", "sh", "-ec", f"sleep 0.1; kill -STOP $PPID; {script}; kill -CONT $PPID; sleep 0.3"]


def test_a_process_that_has_gone_never_gets_the_names_of_its_creators_file(twins):
    twins.run(*while_the_recorder_is_stopped(f"{second_by_chroot(twins)} 50; {second_by_mount(twins)} 50"))
    samples = samples_by_name(twins)
    assert samples.keys() == {"[unknown]"} and samples["[unknown]"] > 50


@pytest.mark.parametrize("user", ["recorder"], indirect=True)
def test_nor_does_one_whose_launcher_changed_its_root_with_no_program_in_between(twins):
    launcher = ("import os, signal, subprocess, time; time.sleep(0.1); "
                "os.kill(os.getppid(), signal.SIGSTOP); "
                "subprocess.run([os.getcwd() + '/app/static', '50'], preexec_fn=lambda: os.chroot('root2')); "
                "os.kill(os.getppid(), signal.SIGCONT); time.sleep(0.3)")
    twins.run("operf", sys.executable, "-c", launcher)
    samples = samples_by_name(twins)
    assert samples.keys() == {"[unknown]"} and samples["[unknown]"] > 25


def test_a_process_that_has_gone_is_named_through_a_creator_with_the_same_view(twins):
    twins.run(*while_the_recorder_is_stopped("app/static 50; app/dynamic 50"))
    samples = samples_by_name(twins)
    assert "[unknown]" not in samples and samples["v1_hot"] > 50


@without_root
def test_a_file_that_was_mounted_over_while_it_ran(twins):
    with twins.start_waiting(LOADER, "app/dynamic", 100) as process:
        as_root(twins).run("/bin/mount", "--bind", f"root2{twins.home}/app", "app")
        with attached(twins, "--pid", process.pid) as operf:
            finish(process)
            finish(operf)
    assert not {"v2_hot", "v2_cold"} & samples_by_name(twins).keys()


@without_root
@on_an_overlay
def test_a_file_that_was_copied_up_before_the_recording(twins):
    with twins.start_waiting(LOADER, "app/dynamic", 100) as process:
        twins.run("/bin/cp", "dynamic2", "app/dynamic")
        with attached(twins, "--pid", process.pid) as operf:
            finish(process)
            finish(operf)
    assert not {"v2_hot", "v2_cold"} & samples_by_name(twins).keys()


@without_root
@on_an_overlay
def test_a_library_that_is_copied_up_runs_on_with_its_old_code(twins, workloads):
    first, second = (workloads.build("overwritten.c", f"-DNAME={name}", "-shared", "-fPIC", "-nostdlib")
                     for name in ("v1_hot", "v2_hot"))
    as_root(twins).run("/usr/bin/install", "-m", "777", first, f"low1{twins.home}/app/lib.so")
    change = f"sleep 0.4; cp {second} app/lib.so"
    twins.run("operf", workloads.build("overwritten.c"), 200, "app/lib.so", change)
    assert samples_by_name(twins).keys() == {"v1_hot"}
