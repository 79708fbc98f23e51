"""A daemon of a test's own, with its own settings and session folder."""

import contextlib
import os
import signal
from pathlib import Path

from .shell import open_files


class Daemon:
    def __init__(self, shell, session_dir):
        self.shell = shell
        self.session_dir = session_dir
        self.option = f"--session-dir={session_dir}"

    def control(self, *arguments, status=0):
        return self.shell.run("opcontrol", self.option, *arguments, status=status)

    def refusal(self, *arguments):
        return self.shell.refusal("opcontrol", self.option, *arguments)

    def status(self):
        return self.control("--status").stdout.splitlines()

    def report(self, *arguments):
        return self.shell.report(self.option, *arguments)

    def record(self, *command, settings=()):
        self.control(*settings, "--start")
        self.shell.run(*command)
        self.control("--shutdown")

    def pid(self):
        return int((self.session_dir / "lock").read_text())

    def processes(self):
        """The pid of each oprofiled that has our session folder open, whatever the lock file says."""
        return [int(folder.name) for folder in Path("/proc").glob("[0-9]*") if self._is_ours(folder)]

    def _is_ours(self, process_folder):
        try:
            if (process_folder / "comm").read_bytes() != b"oprofiled\n":
                return False
            paths = open_files(process_folder.name)
        except OSError:  # It has gone, or is another user's.
            return False
        return any(Path(path).is_relative_to(self.session_dir) for path in paths)

    def close(self):
        try:
            if self.processes():
                self.control("--shutdown")
        finally:
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
