"""The live tests' shell and daemon, with their commands run in a guest."""

import contextlib
import shlex
import subprocess
from pathlib import Path

from live.support.daemon import Daemon
from live.support.shell import Shell

from .initramfs import BINDIR

HOME = Path("/home/test")
NOBODY = ["/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def command_line(*words):
    return shlex.join(str(word) for word in words)


class GuestShell(Shell):
    def __init__(self, machine, wrapper=(), bindir=BINDIR):
        super().__init__(bindir, HOME, wrapper)
        self.machine = machine

    def through(self, *wrapper):
        return GuestShell(self.machine, self.wrapper + list(wrapper), self.bindir)

    def run(self, program, *arguments, status=0, env=None):
        exports = "".join(f"export {name}={command_line(value)}; " for name, value in (env or {}).items())
        return self.script(exports + command_line(*self.wrapper, self.bindir / program, *arguments), status)

    def script(self, text, status=0):
        """Runs shell commands as root. The first that fails ends them."""
        actual, stdout, stderr = self.machine.execute(
            f"set -e; cd {HOME}; export HOME={HOME} PATH={self.bindir}:/sbin:/bin\n{text}")
        # Pytest shows this if the test fails.
        print("$", text, f"\n{stderr}{stdout[:3000]}")
        self.machine.assert_no_trouble()
        assert actual == status, stderr
        return subprocess.CompletedProcess(text, actual, stdout, stderr)

    def read(self, file):
        return self.run("/bin/cat", file).stdout

    def write(self, file, text):
        self.script(f"echo {command_line(text)} >{file}")

    @contextlib.contextmanager
    def start_waiting(self, *command):
        """Holds a workload at wait_if_asked(). Afterwards it goes on, and must succeed."""
        self.script(f"""mkfifo go said status
            (set +e; WORKLOAD_WAITS=1 {command_line(*self.wrapper, *command)} <>go >said; echo $? >status) &
            read -r _ <said""")
        yield
        self.script("echo >go; read -r status <status; rm go said status; exit $status")

    @contextlib.contextmanager
    def repeating(self, *command):
        """Runs a command over and over in the background."""
        line = command_line(*command)
        self.script(f"(until [ -e enough ]; do {line} || echo >failed; done; echo >ended) &")
        yield
        self.script("echo >enough; until [ -e ended ]; do sleep 0.1; done; rm enough ended; [ ! -e failed ]")

    def modules(self):
        return [line.split()[0] for line in self.read("/proc/modules").splitlines()]

    def nmi_count(self):
        return sum(int(word) for word in self.script("grep NMI: /proc/interrupts").stdout.split()
                   if word.isdigit())

    def set_online(self, cpu, online):
        self.write(f"/sys/devices/system/cpu/cpu{cpu}/online", int(online))

    def make_cgroup(self, name):
        """Gives a shell whose commands run inside."""
        self.script(f"mkdir -p /sys/fs/cgroup{name}")
        return self.through("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', f"/sys/fs/cgroup{name}")

    def tidy(self):
        """Undoes what tests do. It fails if a recorder is still using the module."""
        self.script(f"""for module in $(cut -d ' ' -f 1 /proc/modules); do rmmod $module; done
            find /sys/fs/cgroup -mindepth 1 -depth -type d -exec rmdir {{}} +
            cd /; rm -rf {HOME} /var/lib/oprofile; mkdir -m 777 {HOME}""")


class GuestDaemon(Daemon):
    def __init__(self, shell):
        super().__init__(shell, HOME / "session")

    def pid(self):
        return int(self.shell.read(self.session_dir / "lock"))

    def driver(self):
        (line,) = [line for line in self.status() if line.startswith("Driver: ")]
        return line

    def kill(self):
        pid = self.pid()
        self.shell.script(f"kill -KILL {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done")
