"""The fixtures of the arm64 tests, which run the cross-built commands and the module under QEMU."""

import contextlib
import shutil
import tempfile
import types
from pathlib import Path

import pytest

from guest.support.guests import Guests
from guest.support.kernel import Kernel
from guest.support.shell import GuestDaemon
from live.support.report import SCRATCH_PREFIX
from live.support.workloads import Workloads

from .support import GCC, Arm64Initramfs, Hardware

BARE = ("-O2", "-fomit-frame-pointer")
SIGNED = ("-O2", "-mbranch-protection=standard")
NO_TABLES = ("-O2", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILDS = {
    "basic": ("basic.c", *SIGNED),
    "bare_calls": ("short_calls.c", *BARE),
    "signed_calls": ("short_calls.c", *SIGNED),
    "calls_without_tables": ("short_calls.c", *NO_TABLES),
    "signal_frames": ("signal_frames.c", *SIGNED),
    "vdso": ("vdso.c", *BARE),
    "fibers": ("fibers.c", *BARE),
    "large_frames": ("large_frames.c", "-O2"),
    "page_faults": ("page_faults.c",),
    "spawn_kinds": ("spawn_kinds.c",),
    "waits": ("waits.c", *BARE),
    "known_loop": ("known_loop.c", "-O2", "-static"),
}


def pytest_generate_tests(metafunc):
    if "kernel" in metafunc.fixturenames:
        others = ["arm64-6.1"] if metafunc.config.getoption("long") else []
        metafunc.parametrize("kernel", ["arm64-6.12-16k", *others], indirect=True, scope="session")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session")
def arm64_build(builddir):
    folder = builddir.with_name("_build-arm64")
    if not (folder / "installed/bin/operf").exists():
        pytest.skip(f"{folder} has no commands: run ./bootstrap check")
    return folder


@pytest.fixture(scope="session")
def kernel(request, arm64_build):
    kernel = Kernel(request.param)
    if not kernel.is_unpacked():
        pytest.skip(f"Linux {kernel.series} is not in {kernel.folder}: run ./bootstrap kernels")
    return kernel


@pytest.fixture(scope="session")
def scratch():
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture(scope="session")
def workloads(scratch):
    return Workloads(scratch)


@pytest.fixture(scope="session")
def programs(workloads):
    return types.SimpleNamespace(**{name: workloads.build(*build, "-DSPINS=20000", compiler=GCC)
                                    for name, build in BUILDS.items()})


@pytest.fixture(scope="session")
def make_guests(request, kernel, arm64_build, builddir, scratch, programs, workloads):
    """Takes a name for their logs, and a function that adds to their file system."""
    modules = Path(tempfile.mkdtemp(dir=scratch))
    output = kernel.install_opkin(arm64_build, modules,
                                  f"ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CC={GCC}")
    assert "warning:" not in output, output

    def make(name, add_files):
        root = Path(tempfile.mkdtemp(dir=scratch)) / "root"
        shutil.copytree(modules, root)
        initramfs = Arm64Initramfs(root)
        initramfs.add_commands(arm64_build / "installed/bin")
        add_files(initramfs)
        logs = builddir / "guest-logs" / kernel.series / name
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir(parents=True)
        archive = initramfs.pack(root.with_name("initramfs.cpio"))
        return contextlib.closing(Guests(kernel, archive, logs, request.session))
    return make


@pytest.fixture(scope="session")
def guests(make_guests, programs, workloads):
    def add_files(initramfs):
        initramfs.add_python()
        for source in ("basic.c", "mixed.py"):
            initramfs.add_file(workloads.sources / source)
        for program in vars(programs).values():
            initramfs.add_program(program)
        for file in (Path(__file__).parents[1] / "data").glob("*.tar*"):
            initramfs.add_file(file, f"/data/{file.name}")

    with make_guests("usual", add_files) as guests:
        yield guests


@pytest.fixture
def hardware():
    return Hardware()


@pytest.fixture
def guest(guests, hardware):
    with guests.lend(hardware) as shell:
        yield shell


@pytest.fixture
def daemon(guest):
    return GuestDaemon(guest)
