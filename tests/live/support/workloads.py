"""Compiles the programs in tests/workloads, each once for each set of flags."""

import functools
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

IS_X86 = platform.machine() == "x86_64"
X86_SOURCES = {"bare_assembly.c", "call_through_rcx.c", "jit_threads.c", "late_map.c", "plt.c", "stripped.c",
               "trampoline.c"}


class Workloads:
    def __init__(self, folder):
        """Sources and programs go in `folder`, where any user can read them."""
        self.folder = folder
        self.sources = folder / "src"
        self.sources.mkdir()
        for source in (Path(__file__).parents[2] / "workloads").iterdir():
            shutil.copyfile(source, self.sources / source.name)

    @functools.cache
    def build(self, source, *flags, compiler=None):
        """The program's path. It is shared between tests: copy it before changing it."""
        if not IS_X86 and (source in X86_SOURCES or "-m32" in flags
                           or '"generated.h"' in (self.sources / source).read_text()):
            pytest.skip("needs x86")
        program = Path(tempfile.mkdtemp(dir=self.folder)) / Path(source).stem
        program.parent.chmod(0o755)
        if "-shared" in flags:
            program = program.with_suffix(".so")
        compiler = compiler or ("g++" if source.endswith(".cpp") else "gcc")
        subprocess.run([compiler, "-O1", "-g", "-pthread", "-o", program, self.sources / source, *flags],
                       check=True)
        return program

    @functools.cache
    def build_go(self, source, *flags, go="go", architecture="", compiler="gcc"):
        program = Path(tempfile.mkdtemp(dir=self.folder)) / Path(source).stem
        program.parent.chmod(0o755)
        subprocess.run([go, "build", "-o", program, *flags, self.sources / source], check=True,
                       env={**os.environ, "GOCACHE": str(self.folder / "go-cache"),
                            "CGO_ENABLED": "1", "CC": str(compiler), "GOARCH": architecture})
        return program

    @functools.cache
    def build_java(self, source):
        """The arguments that run it."""
        subprocess.run(["javac", "-d", self.folder, self.sources / source], check=True)
        return "-cp", self.folder, Path(source).stem

    def busy_library(self):
        return self.build("libbusy.c", "-shared", "-fPIC")

    def idle_library(self):
        return self.build("libidle.c", "-shared", "-fPIC", "-nostartfiles")

    def library_user(self):
        return self.build("libraries.c", "-Wl,--no-as-needed", self.busy_library(), self.idle_library())

    def line_of(self, source, marker):
        lines = (self.sources / source).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if marker in line]
        return number

    @functools.cache
    def java_without_tables(self):
        """Stands for a JVM that is too new. Its library does not export the tables that describe it."""
        original = Path(shutil.which("java")).resolve().parents[1]
        home = self.folder / "jdk"
        subprocess.run(["cp", "--recursive", "--symbolic-link", "--dereference", original, home],
                       stderr=subprocess.DEVNULL)  # Debian's has links that lead nowhere.
        for name in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
            (home / name).unlink()
            content = (original / name).read_bytes()
            (home / name).write_bytes(content.replace(b"gHotSpotVMStructs\0", b"gHotSpotVMSecrets\0"))
            (home / name).chmod(0o755)
        return home / "bin/java"
