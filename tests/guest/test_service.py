"""The installed opkin.service under a real systemd: its hardening must cost the daemon nothing."""

import contextlib
import shutil

import pytest

from .support.kernel import SERIES
from .support.machine import Machine
from .support.shell import HOME, NOBODY, GuestShell
from .support.systemd import HARDWARE, SYSTEMD, initramfs_with_systemd

pytestmark = pytest.mark.parametrize("kernel", SERIES[:1], indirect=True, scope="session")


@pytest.fixture(scope="module")
def machine(pytestconfig, kernel, installation, programs, scratch, logs):
    if not SYSTEMD.exists():
        pytest.skip("needs the package systemd")
    root = scratch / f"systemd-{kernel.series}"
    initramfs = initramfs_with_systemd(root, pytestconfig.getoption("bindir").resolve())
    shutil.copytree(installation.root / "lib/modules", root / "lib/modules")
    initramfs.add_program(programs.basic, "/bin/basic")
    archive = initramfs.pack(root.with_name("systemd.cpio"))
    console = logs / f"{kernel.series}-systemd.log"
    with contextlib.closing(Machine(kernel, archive, HARDWARE, console)) as machine:
        machine.wait_until_booted()
        yield machine


@pytest.fixture
def guest(machine):
    shell = GuestShell(machine)
    yield shell
    shell.script("""systemctl stop opkin; systemctl reset-failed; cat /run/log
                    rm -rf /run/log /var/lib/oprofile /home/test/*""")


def start(guest, options, status=0):
    guest.script(f"""mkdir -p /etc/default; echo 'OPROFILED_OPTIONS="{options}"' >/etc/default/opkin""")
    guest.script("systemctl start opkin", status=status)


def state(guest, name):
    return guest.script(f"systemctl show --value --property={name} opkin").stdout.strip()


@pytest.mark.parametrize("driver", ["module", "perf"])
def test_the_confined_daemon_sees_everything_and_obeys_opcontrol(guest, driver):
    start(guest, f"--driver={driver} --frequency=100")
    pid = state(guest, "MainPID")
    assert f"Daemon running: pid {pid}\n" in guest.run("opcontrol", "--status").stdout
    assert "Seccomp:\t2" in guest.read(f"/proc/{pid}/status")
    guest.script(f"touch /proc/{pid}/root/home/test/file", status=1)

    # One program is private to a user, and the other is in a mount namespace of its own.
    guest.script(f"""mkdir -m 700 private hidden; cp /bin/basic private/own; chown -R 65534 private
        {" ".join(NOBODY)} private/own 250
        unshare -m sh -ec 'mount -t tmpfs none hidden; cp /bin/basic hidden/contained
            hidden/contained 250; opcontrol --dump'
        rm -r private""")
    report = guest.report("-l", "--tree")
    assert {(f"{HOME}/private/own", "hot75"), (f"{HOME}/hidden/contained", "hot75")} <= {
        (row["image"], row["symbol"]) for row in report.rows}
    assert report["driver"] == driver
    assert report.task(comm="own")["kind"] in ("fork", "vfork")
    assert {row["symbol"] for row in report.rows if row["image"] == "kallsyms"} - {"[unknown]"}

    guest.script("opcontrol --save=first; opcontrol --reset; opcontrol --dump; systemctl stop opkin")
    assert (state(guest, "Result"), state(guest, "NRestarts")) == ("success", "0")
    assert "hot75" in guest.report("-l", "session:first", "*/own").values("symbol")


def test_a_killed_daemon_leaves_nothing_frozen_and_is_started_again(guest):
    cgroup = "/sys/fs/cgroup/users"
    guest.script(f"mkdir {cgroup}; chown -R 65534 {cgroup}")
    start(guest, "--frequency=100 --cgroup=/users --on-overflow=block --group=nogroup")
    pid = state(guest, "MainPID")
    guest.script(f"""kill -STOP {pid}; until grep 1 {cgroup}/cgroup.freeze; do sleep 0.1; done
        kill -KILL {pid}; until grep 0 {cgroup}/cgroup.freeze; do sleep 0.1; done
        until [ $(systemctl show --value --property=NRestarts opkin) = 1 ]; do sleep 0.5; done
        systemctl start opkin; opcontrol --dump""")
    assert guest.through(*NOBODY).report()["driver"] == "module"

    guest.script("opcontrol --shutdown; while systemctl is-active opkin; do sleep 0.1; done")
    assert state(guest, "Result") == "success"


def test_a_bad_option_fails_the_start(guest):
    start(guest, "--frequency=often", status=1)
    assert "'often' is not a valid value" in guest.read("/run/log")
