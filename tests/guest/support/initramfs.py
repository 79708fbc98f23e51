"""The guests' only file system."""

import os
import re
import shutil
import subprocess
from pathlib import Path

BINDIR = Path("/usr/local/bin")

# The programs that a guest needs of the host, and their Debian packages.
HOST_PROGRAMS = {"busybox": "busybox-static", "cpio": "cpio", "modprobe": "kmod", "setpriv": "util-linux",
                 "qemu-system-x86_64": "qemu-system-x86"}


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


class Initramfs:
    strip = "strip"

    def __init__(self, root):
        self.root = root
        for folder in ("dev", "home/test", "proc", "run", "sys", "tmp", "var/lib"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for folder in ("home/test", "tmp"):
            (root / folder).chmod(0o777)
        self.add_file(Path(__file__).with_name("init"), "/init")
        self.add_tools()
        (root / "bin/sh").symlink_to("busybox")

    def add_tools(self):
        self.add_program(find_program("busybox"), "/bin/busybox")
        self.add_program(find_program("modprobe"), "/sbin/modprobe")
        self.add_program(find_program("setpriv"), "/usr/bin/setpriv")

    def add_file(self, file, place=None):
        """By default it has the same path as on the host."""
        copy = self.root / Path(place or file).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        copy.chmod(0o755)
        return copy

    def add_program(self, program, place=None):
        libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            self.add_file(library)
        return self.add_file(program, place)

    def add_python(self):
        """As little as `python3 -S` needs."""
        self.add_program("/usr/bin/python3")
        library = Path(subprocess.check_output(["/usr/bin/python3", "-c", "import os; print(os.__file__)"],
                                               text=True).strip()).parent
        for name in ("os.py", "encodings/__init__.py", "encodings/aliases.py", "encodings/utf_8.py"):
            self.add_file(library / name)

    def add_commands(self, bindir):
        for command in bindir.iterdir():
            subprocess.run([self.strip, self.add_program(command, BINDIR / command.name)], check=True)

    def pack(self, archive):
        for module in self.root.rglob("*.ko"):
            subprocess.run([self.strip, "--strip-debug", module], check=True)
        subprocess.run(["chmod", "-R", "a+rX", self.root], check=True)
        names = "".join(f"{path.relative_to(self.root)}\n" for path in sorted(self.root.rglob("*")))
        with archive.open("wb") as output:
            subprocess.run(["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"], cwd=self.root,
                           input=names.encode(), stdout=output, check=True)
        return archive
