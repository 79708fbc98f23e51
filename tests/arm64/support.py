"""An arm64 guest with an emulated PMU, and its file system."""

import dataclasses
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guest.support.initramfs import Initramfs
from guest.support.kernel import CACHE

ROOT = CACHE / "arm64/root"
GCC = CACHE / "arm64/compiler/bin/aarch64-linux-gnu-gcc"
LIBRARY_FOLDERS = ["lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu"]

each_driver = pytest.mark.parametrize("driver", ["module", "perf"])


def driver_and_more(*drivers):
    """Only --long runs those after the first."""
    return pytest.mark.parametrize(
        "driver", [drivers[0], *(pytest.param(other, marks=pytest.mark.long) for other in drivers[1:])])


@dataclasses.dataclass(frozen=True)
class Hardware:
    cpus: int = 1
    gigahertz: int = 2
    megabytes: int = 1024
    counts_instructions: bool = True  # Time then goes by those, so a busy host takes no samples away.
    patience: int = 500

    def boot_options(self):
        return "console=ttyAMA0 port=ttyS0"

    def qemu_command(self):
        # QEMU's cycles and its timer both tick once in each of its nanoseconds. The guest is told otherwise.
        cpu = f"max,pauth-impdef=on,sve=off,cntfrq={self.gigahertz * 10 ** 9}"
        return ["qemu-system-aarch64", "-serial", "stdio", "-device", "pci-serial,chardev=port",
                "-machine", "virt,gic-version=3", "-cpu", cpu, "-accel", "tcg,thread=single",
                "-smp", str(self.cpus), "-m", str(self.megabytes),
                *(["-icount", "shift=2"] if self.counts_instructions else [])]


class Arm64Initramfs(Initramfs):
    strip = "aarch64-linux-gnu-strip"

    def add_tools(self):
        self.add_file(ROOT / "lib/ld-linux-aarch64.so.1", "/lib/ld-linux-aarch64.so.1")
        self.add_program(ROOT / "bin/busybox", "/bin/busybox")
        self.add_program(ROOT / "bin/kmod", "/sbin/modprobe")
        self.add_program(ROOT / "usr/bin/setpriv", "/usr/bin/setpriv")

    def add_program(self, program, place=None):
        self.add_libraries(program)
        return self.add_file(program, place)

    def add_libraries(self, program, root=ROOT):
        dynamic = subprocess.run(["readelf", "--dynamic", program], capture_output=True, text=True).stdout
        for name in re.findall(r"Shared library: \[(.*)\]", dynamic):
            for folder in LIBRARY_FOLDERS:
                if (root / folder / name).exists() and not (self.root / folder / name).exists():
                    self.add_libraries(self.add_file(root / folder / name, f"/{folder}/{name}"), root)

    def add_python(self):
        self.add_program(ROOT / "usr/bin/python3", "/usr/bin/python3")
        library = Path("usr/lib") / (ROOT / "usr/bin/python3").resolve().name
        for name in ("os.py", "encodings/__init__.py", "encodings/aliases.py", "encodings/utf_8.py"):
            self.add_file(ROOT / library / name, f"/{library}/{name}")

    def add_folder(self, folder, place, root=ROOT):
        def dangling(inner, names):
            return [name for name in names if not Path(inner, name).exists()]

        shutil.copytree(folder, self.root / Path(place).relative_to("/"), ignore=dangling)
        for library in filter(Path.exists, folder.rglob("*.so")):
            self.add_libraries(library, root)
