"""Scratch cgroups in the version 2 tree, beneath the one that the tests run in."""

import os
import tempfile
from pathlib import Path


def cgroup_mount():
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        mount, _, file_system = line.partition(" - ")
        if file_system.startswith("cgroup2 "):
            return Path(mount.split()[4])
    return None


def own_cgroup():
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    return next(line.removeprefix("0::") for line in lines if line.startswith("0::"))


class Cgroup:
    def __init__(self):
        parent = cgroup_mount() / own_cgroup().lstrip("/")
        self.folder = Path(tempfile.mkdtemp(prefix="opkin-test-", dir=parent))
        self.name = f"/{self.folder.relative_to(cgroup_mount())}"  # As in /proc/PID/cgroup.

    def enter(self, shell):
        """A shell whose commands run inside."""
        return shell.through("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.folder)

    def children(self):
        return [entry.name for entry in self.folder.iterdir() if entry.is_dir()]

    def members(self):
        return [int(pid) for pid in (self.folder / "cgroup.procs").read_text().split()]

    def remove(self):
        for folder, _, _ in os.walk(self.folder, topdown=False):
            os.rmdir(folder)
