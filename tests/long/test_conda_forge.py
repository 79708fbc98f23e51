"""opkin builds without a warning, and works, with conda-forge's newest compiler and libraries."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from guest.support.kernel import JOBS
from live.support.daemon import Daemon
from live.support.main_job import do_the_main_job
from live.support.shell import Shell

pytestmark = pytest.mark.timeout(3600)

PACKAGES = ["cppunit", "elfutils", "fmt", "gxx_linux-64", "libboost-devel", "libcapstone", "liblzma-devel",
            "ncurses", "nettle", "rapidcheck", "rapidjson", "sysroot_linux-64", "tsl_robin_map", "zlib",
            "zstd"]

# conda-forge has none of these, and its compiler does not look in the system's folders.
SYSTEM_HEADERS = ["bpf", "libiberty", "perfmon", "protozero"]
SYSTEM_LIBRARIES = ["libbpf.so", "libiberty.a"]


def make(build, *arguments):
    subprocess.run(["make", JOBS, *arguments], cwd=build, env={"PATH": "/usr/bin:/bin"}, check=True)


@pytest.fixture(scope="module")
def prefix(scratch):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    prefix = scratch / "conda"
    subprocess.run(["micromamba", "create", "--quiet", "--yes", f"--prefix={prefix}", "--override-channels",
                    "--channel=conda-forge", *PACKAGES], check=True)
    for name in SYSTEM_HEADERS:
        (prefix / "include" / name).symlink_to(Path("/usr/include") / name)
    for name in SYSTEM_LIBRARIES:
        found = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        (prefix / "lib" / name).symlink_to(found)
    return prefix


@pytest.fixture(scope="module")
def build(prefix, clone):
    subprocess.run(["autoreconf", "--install"], cwd=clone, check=True)
    subprocess.run(["./configure", "--enable-werror", f"--prefix={clone}/installed",
                    f"CXX={prefix}/bin/x86_64-conda-linux-gnu-g++", f"CPPFLAGS=-isystem {prefix}/include",
                    f"LDFLAGS=-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
                    f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig"],
                   cwd=clone, env={"PATH": "/usr/bin:/bin"}, check=True)
    make(clone, "install")
    return clone


@pytest.mark.root
def test_the_main_job(build, prefix, workloads, unit, browser, scratch):
    libraries = subprocess.check_output(["ldd", build / "installed/bin/operf"], text=True)
    assert f"{prefix}/lib/libfmt" in libraries
    shell = Shell(build / "installed/bin", scratch)
    with contextlib.closing(Daemon(shell, scratch / "session")) as daemon:
        do_the_main_job(daemon, workloads.build("basic.c"), unit, browser)


def test_the_unit_tests(build):
    make(build, "unit-tests")
    subprocess.run([build / "tests/unit/unit-tests"], check=True)
