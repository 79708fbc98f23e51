"""The fixtures of the guest tests, which run the installed commands and the module under QEMU."""

import collections
import contextlib
import shutil
import tempfile
import types
import zlib
from pathlib import Path

import pytest

from live.support.report import SCRATCH_PREFIX
from live.support.workloads import Workloads

from .support.device import Device
from .support.guests import Guests
from .support.initramfs import HOST_PROGRAMS, Initramfs, find_program
from .support.kernel import SERIES, Kernel
from .support.machine import USUAL
from .support.shell import GuestDaemon

HERE = Path(__file__).parent
TOP = HERE.parents[1]
WORKLOADS = ["exec_from_thread", "page_faults", "spawn_kinds", "thread_chain", "toy_jit"]

Installation = collections.namedtuple("Installation", "root build_output helper")


def pytest_collection_modifyitems(config, items):
    def is_repeat(item):
        if not item.get_closest_marker("any_kernel"):
            return False
        # The kernels share these tests about evenly, and take turns at each one's parameters.
        others = sum(index for name, index in item.callspec.indices.items() if name != "kernel")
        turn = zlib.crc32(item.originalname.encode()) + others
        return item.callspec.params["kernel"] != SERIES[turn % len(SERIES)]

    if not config.getoption("long"):
        items[:] = [item for item in items
                    if not item.get_closest_marker("long")
                    and not (hasattr(item, "callspec") and is_repeat(item))]


@pytest.fixture(scope="session", params=SERIES)
def kernel(request):
    kernel = Kernel(request.param)
    if not kernel.is_unpacked():
        pytest.skip(f"Linux {kernel.series} is not in {kernel.folder}: run ./bootstrap kernels")
    if missing := [package for program, package in HOST_PROGRAMS.items() if not find_program(program)]:
        pytest.skip(f"needs the packages {' '.join(missing)}")
    return kernel


@pytest.fixture(scope="session")
def logs(builddir, kernel):
    folder = builddir / "guest-logs" / kernel.series
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@pytest.fixture(scope="session")
def scratch():
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture(scope="session")
def workloads(scratch):
    return Workloads(scratch)


@pytest.fixture(scope="session")
def programs(workloads):
    """The path of each program, which is the same in every guest."""
    paths = {name: workloads.build(f"{name}.c") for name in WORKLOADS}
    # Emulated spins are slow: with the usual number, each function would overrun its time by milliseconds.
    paths["basic"] = workloads.build("basic.c", "-DSPINS=120000")
    paths["frameless_basic"] = workloads.build("basic.c", "-DSPINS=120000", "-O2", "-fomit-frame-pointer")
    paths["large_frames"] = workloads.build("large_frames.c", "-DSPINS=120000", "-O2", "-fomit-frame-pointer")
    paths["framed_large_frames"] = workloads.build("large_frames.c", "-DSPINS=120000", "-O2",
                                                   "-fno-omit-frame-pointer")
    paths["waits"] = workloads.build("waits.c", "-DSPINS=120000", "-O2", "-fomit-frame-pointer")
    paths["make"] = Path(find_program("make"))
    for version in (1, 2):
        paths[f"version{version}"] = workloads.build("rebuilt.c", "-DSPINS=120000", f"-DVERSION={version}")
    # Under emulation these start and fork much faster without shared libraries.
    paths["forks"] = workloads.build("forks.c", "-static")
    paths["hung_fs"] = workloads.build("hung_fs.c", "-D_FILE_OFFSET_BITS=64", "-Wl,--no-as-needed", "-lfuse3")
    for source in HERE.glob("programs/*.c"):
        paths[source.stem] = workloads.build(str(source), "-static", f"-I{TOP}", "-Wall", "-Werror")
    return types.SimpleNamespace(**paths)


@pytest.fixture(scope="session")
def basic_rounds(programs, time_scale):
    """A command that runs basic.c many times. Fewer samples arrive while the host is busy, and this way
    a change in its load falls on both functions alike."""
    return ["/bin/sh", "-c", f"for round in $(seq {24 * time_scale}); do {programs.basic} 40; done"]


@pytest.fixture(scope="session")
def installation(kernel, builddir, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))  # Pytest may come back to a kernel after another.
    folder.chmod(0o755)
    root = folder / "root"
    return Installation(root, kernel.install_opkin(builddir, root), kernel.build_helper(folder / "helper"))


@pytest.fixture(scope="session")
def guests(request, kernel, installation, programs, workloads, logs):
    initramfs = Initramfs(installation.root)
    initramfs.add_commands(request.config.getoption("bindir"))
    initramfs.add_file(installation.helper, "/helper.ko")
    initramfs.add_file(kernel.overlay_module, "/overlay.ko")
    initramfs.add_file(workloads.sources / "basic.c")
    initramfs.add_file(workloads.sources / "critical_path.mk")
    initramfs.add_file(workloads.sources / "mixed.py")
    initramfs.add_python()
    for program in vars(programs).values():
        initramfs.add_program(program)
    archive = initramfs.pack(installation.root.with_name("initramfs.cpio"))
    with contextlib.closing(Guests(kernel, archive, logs, request.session)) as guests:
        yield guests


@pytest.fixture
def hardware():
    """A test that needs another machine is parametrized on this."""
    return USUAL


@pytest.fixture
def guest(guests, hardware):
    with guests.lend(hardware) as shell:
        yield shell


@pytest.fixture
def daemon(guest):
    return GuestDaemon(guest)


@pytest.fixture
def device(guest, programs):
    guest.run("/sbin/modprobe", "opkin")
    return Device(guest, programs.recorder)


@pytest.fixture
def helper(guest):
    """Loads helper_module/helper.c."""
    guest.script("insmod /helper.ko")
