"""The oldest and the newest of Debian's kernels. Each has its module built by its own compiler and DKMS."""

import contextlib
import subprocess
import types
from pathlib import Path

import pytest

from guest.support.guests import Guests
from guest.support.initramfs import Initramfs, find_program
from guest.support.machine import ONE_CPU
from guest.support.shell import GuestDaemon
from live.support.scratch_system import mount_namespace
from live.support.stacks import folded, through, whole

from .test_debian_13 import ENTER_ROOT, INSTALL, script

pytestmark = [pytest.mark.root, pytest.mark.timeout(3600)]


@pytest.fixture(scope="module", params=["bullseye", "sid"])
def system(request, scratch, builddir):
    if not find_program("debootstrap"):
        pytest.skip("needs debootstrap")
    root = scratch / request.param
    subprocess.run([find_program("debootstrap"), "--variant=minbase", request.param, root], check=True)
    subprocess.run(["make", "-C", builddir, "install-dkms", f"DESTDIR={root}"], check=True)
    with mount_namespace(ENTER_ROOT, root) as debian:
        script(debian, f"""{INSTALL} dkms linux-headers-cloud-amd64
            image=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/ *Depends: //p')
            parts=$(apt-cache depends $image | grep -o 'linux-\\(binary\\|base\\)-[0-9].*' || true)
            cd /opt; apt-get download $image $parts
            for package in *.deb; do dpkg-deb --extract $package .; done""")
        (release,) = [folder.name for folder in (root / "lib/modules").iterdir()]
        (source,) = (root / "usr/src").glob("opkin-*")
        module = source.name.replace("-", "/", 1)
        script(debian, f"dkms build {module} -k {release}")
        yield types.SimpleNamespace(shell=debian, root=root, release=release,
                                    image=next((root / "opt").rglob("vmlinuz*")),
                                    built=root / f"var/lib/dkms/{module}/{release}/x86_64")


@pytest.fixture(scope="module")
def basic(workloads):
    return workloads.build("basic.c", "-DSPINS=120000", "-O2", "-fomit-frame-pointer")


@pytest.fixture(scope="module")
def guests(request, system, scratch, builddir, basic, workloads):
    initramfs = Initramfs(scratch / f"files-{system.release}")
    initramfs.add_commands(request.config.getoption("bindir"))
    initramfs.add_program(basic)
    initramfs.add_program(workloads.build("spawn_kinds.c"))
    (module,) = system.built.glob("module/opkin.ko*")
    (initramfs.root / "opkin.ko").write_bytes(
        subprocess.check_output(["xz", "--decompress", "--force", "--stdout", module]))
    logs = builddir / "guest-logs" / system.release
    logs.mkdir(parents=True, exist_ok=True)
    archive = initramfs.pack(initramfs.root.with_suffix(".cpio"))
    with contextlib.closing(Guests(system, archive, logs, request.session)) as guests:
        yield guests


@pytest.fixture(params=["module", "perf"])
def driver(request):
    return request.param


@pytest.fixture
def guest(guests, driver):
    with guests.lend(ONE_CPU) as shell:
        if driver == "module":
            shell.script("insmod /opkin.ko")
        yield shell


def test_the_module_builds_without_warnings(system):
    print(system.release)
    assert "warning:" not in (system.built / "log/make.log").read_text()


def test_dkms_passes_over_a_kernel_that_is_too_old(system):
    old = "5.4.0-1-amd64"
    modules = system.root / "lib/modules"
    (modules / old).mkdir()
    (modules / old / "build").symlink_to(Path("..", system.release, "build"))
    script(system.shell, f"/etc/kernel/postinst.d/dkms {old}")
    assert not list((modules / old).rglob("opkin.ko*"))


def test_the_daemon_with_stacks(guest, driver, basic):
    daemon = GuestDaemon(guest)
    daemon.control(f"--driver={driver}", "--callgraph=100", "--start")
    assert daemon.driver().endswith("tasks from " + {"module": "module", "perf": "bpf"}[driver])
    guest.script(f"for round in $(seq 24); do {basic} 40; done")
    daemon.control("--shutdown")
    samples = daemon.report("-l", basic).samples_by("symbol")
    assert samples["hot75"] / (samples["hot75"] + samples["hot25"]) == pytest.approx(0.75, abs=0.06)
    stacks = folded(guest, daemon.option)  # An NMI may come while the kernel is saving the registers.
    assert through(whole(stacks), "main", "outer", "hot75") > 0.99 * through(stacks, "hot75") > 500


def test_fork_and_vfork(guest, driver, workloads):
    guest.run("operf", f"--driver={driver}", workloads.build("spawn_kinds.c"), 20)
    assert [task["kind"] for task in guest.report("--tree")["tasks"]][1:] == ["fork", "vfork", "vfork"]
