"""opkin builds and works on Debian 13, and DKMS gives that release's kernel a module that samples."""

import contextlib
import dataclasses
import shutil
import subprocess
import types
from pathlib import Path

import pytest

from guest.support.initramfs import find_program
from guest.support.machine import ONE_CPU, Machine
from guest.support.shell import GuestDaemon, GuestShell
from live.support.main_job import daemon_in, do_the_main_job
from live.support.scratch_system import TOP, mount_namespace

pytestmark = [pytest.mark.root, pytest.mark.timeout(3600)]

ENTER_ROOT = """
mount --bind "$1" "$1"; cd "$1"
for folder in /dev /proc /sys; do mount --rbind $folder .$folder; done
mount --bind /tmp tmp
pivot_root . mnt; cd /
"""

INSTALL = "apt-get --quiet --yes --no-install-recommends install"
GUEST_PACKAGES = "busybox-static dkms linux-headers-cloud-amd64 linux-image-cloud-amd64"
UNIT_TEST_PACKAGES = ("binutils-gold clang-19 gcc-multilib libc6-dbg libcppunit-dev librapidcheck-dev lld "
                      "llvm mold xz-utils")


@pytest.fixture(scope="module")
def root(scratch):
    if not find_program("debootstrap"):
        pytest.skip("needs debootstrap")
    subprocess.run([find_program("debootstrap"), "--variant=minbase", "trixie", scratch / "root"], check=True)
    return scratch / "root"


@pytest.fixture(scope="module")
def debian(root):
    with mount_namespace(ENTER_ROOT, root) as system:
        yield system


def script(debian, text, folder="/"):
    return debian.run("sh", "-exc", text, folder=folder,
                      env={"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", "HOME": "/root"})


@pytest.fixture(scope="module")
def packages(debian, clone):
    """As the manual says, but with warnings as errors. `opkin` is then installed."""
    script(debian, f"""./bootstrap; {INSTALL} {UNIT_TEST_PACKAGES}; apt-get --quiet --yes build-dep ./
                       DEB_CXXFLAGS_APPEND='-g0 -Werror' dpkg-buildpackage -us -uc -b
                       {INSTALL} ../opkin_*.deb""", folder=clone)
    return clone.parent


@pytest.fixture(scope="module")
def basic(debian, packages, workloads, scratch):
    script(debian, f"gcc -O1 -g -pthread -o basic {workloads.sources}/basic.c", folder=scratch)
    return scratch / "basic"


def test_the_main_job(debian, basic, unit, browser, public_folder):
    assert debian.run("cat", "/etc/debian_version").startswith("13.")
    with daemon_in(debian, "/usr/bin", public_folder) as daemon:
        do_the_main_job(daemon, basic, unit, browser)


def test_the_unit_tests(debian, packages, clone):
    script(debian, "make --jobs=$(nproc) unit-tests; tests/unit/unit-tests",
           folder=clone / "_build-debian")


@pytest.fixture
def guest(debian, root, packages, workloads, scratch, builddir):
    """The same system, booted from a disk. The package of the module is in /opt, not yet installed."""
    script(debian, f"""{INSTALL} {GUEST_PACKAGES}; apt-get clean; mkdir -p /home/test
                       cp {packages}/opkin-dkms_*.deb /opt
                       gcc -O1 -g -pthread -DSPINS=120000 -o /opt/basic {workloads.sources}/basic.c""")
    shutil.copy(TOP / "tests/guest/support/init", root / "init")
    (root / "init").chmod(0o755)
    disk = scratch / "disk"
    subprocess.run([find_program("mke2fs"), "-q", "-t", "ext4", "-d", root, disk, "6G"], check=True)
    hardware = dataclasses.replace(ONE_CPU, megabytes=1024, disk=disk, patience=3000,
                                   kernel_options=f"{ONE_CPU.kernel_options} root=/dev/vda rw init=/init")
    (builddir / "guest-logs").mkdir(exist_ok=True)
    machine = Machine(types.SimpleNamespace(image=root / "vmlinuz"), root / "initrd.img", hardware,
                      builddir / "guest-logs/debian-13.log")
    with contextlib.closing(machine):
        machine.wait_until_booted()
        yield GuestShell(machine, bindir=Path("/usr/bin"))


def test_dkms_gives_the_running_kernel_a_module_that_samples(guest):
    daemon = GuestDaemon(guest)
    guest.script("modprobe opkin", status=1)
    guest.script("dpkg --install /opt/opkin-dkms_*.deb")
    daemon.control("--start")
    assert daemon.driver() == "Driver: module, sampling by hpet (NMI), tasks from module"
    guest.script("for round in $(seq 48); do /opt/basic 40; done")
    daemon.control("--deinit")
    samples = daemon.report("-l", "/opt/basic").samples_by("symbol")
    assert samples["hot75"] / (samples["hot75"] + samples["hot25"]) == pytest.approx(0.75, abs=0.05)

    guest.script("dpkg --purge opkin-dkms")
    assert guest.script("dkms status; find /lib/modules/ -name 'opkin*'").stdout == ""
