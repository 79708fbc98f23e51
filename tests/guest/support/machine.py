"""A QEMU guest that runs scripts, and whose kernel is watched for signs of trouble."""

import dataclasses
import functools
import re
import select
import socket
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

# The last two only save time.
KERNEL_OPTIONS = "quiet panic=-1 slub_debug=FZP cryptomgr.notests mitigations=off"
# With ERMS and FSRM, memory is copied by an instruction that QEMU emulates byte by byte.
CPU_MODEL = "max,la57=off,erms=off,fsrm=off"

GZIP_FORMAT = 16 + zlib.MAX_WBITS

TROUBLE = re.compile(
    r"Oops|BUG|WARNING|Call [Tt]race|Kernel panic|general protection|Redzone|Poison|detected stall|LOCKUP|"
    r"blocked for more than|NMI received for unknown reason|Dazed and confused|nobody cared")


@functools.cache
def tsc_khz():
    """The guest's TSC is the host's. On a busy host its kernel would measure the rate far off."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).parents[1] / "programs/tsc_rate.c"
        subprocess.run(["gcc", "-o", f"{folder}/rate", source], check=True)
        return int(subprocess.check_output([f"{folder}/rate"]))


@dataclasses.dataclass(frozen=True)
class Hardware:
    cpus: int = 2
    hpet: bool = True
    hpet_msi: bool = True
    clock_speed: float = 1
    kernel_options: str = "tsc=reliable"  # Or with two CPUs the kernel reads the time from the HPET, slowly.
    megabytes: int = 512
    disk: Path | None = None
    patience: int = 240  # Seconds of silence. It only ends a hang.

    def boot_options(self):
        # On a busy host the check of the timer fails, and the boot panics.
        return (f"console=ttyS0 no_timer_check {self.kernel_options} "
                f"tsc_early_khz={round(tsc_khz() / self.clock_speed)}")

    def qemu_command(self):
        """The console is the first serial port, and the second is the character device `port`."""
        return ["qemu-system-x86_64", "-serial", "stdio", "-serial", "chardev:port",
                "-accel", "tcg,thread=single",  # With a thread for each CPU, patching kernel code crashes.
                "-machine", f"q35,hpet={'on' if self.hpet else 'off'}", "-cpu", CPU_MODEL,
                "-smp", str(self.cpus), "-m", str(self.megabytes),
                "-global", f"hpet.msi={'on' if self.hpet_msi else 'off'}",
                *(["-drive", f"file={self.disk},format=raw,if=virtio,cache=unsafe"] if self.disk else [])]


USUAL = Hardware()
# For measuring. Two CPUs take turns on one thread, so each one's clock runs on while it stands still.
ONE_CPU = Hardware(cpus=1)

on_one_cpu = pytest.mark.parametrize("hardware", [ONE_CPU], ids=["one-cpu"])


class Machine:
    def __init__(self, kernel, initramfs, hardware, console):
        """`console` is the file that the kernel's messages go to."""
        self.console = console
        self.console_seen = 0
        self.has_booted = False
        self.port, far_end = socket.socketpair()
        self.port.settimeout(hardware.patience)
        self.answers = self.port.makefile("rb")
        console.write_bytes(b"")
        with far_end, console.open("ab") as log:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *hardware.qemu_command(),
                 "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                 "-chardev", f"socket,id=port,fd={far_end.fileno()}", "-kernel", kernel.image,
                 "-initrd", initramfs, "-append", f"{KERNEL_OPTIONS} {hardware.boot_options()}"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[far_end.fileno()],
                start_new_session=True)  # The scheduler may share CPUs out by session.

    def wait_until_booted(self):
        if not self.has_booted:
            assert self._receive(self.answers.readline) == b"ready\n"
            self.has_booted = True

    def execute(self, script):
        """Gives the exit status, standard output and standard error."""
        self.port.sendall(script.replace("\\", "\\\\").replace("\n", "\\n").encode() + b"\n")
        # An emulated guest has, rarely, stayed idle without an answer. A blank gives it an interrupt.
        for _ in range(int(self.port.gettimeout()) // 10):
            if select.select([self.port], [], [], 10)[0]:
                break
            self.port.sendall(b" ")
        return int(self._receive(self.answers.readline)), self._receive_output(), self._receive_output()

    def _receive_output(self):
        stream = zlib.decompressobj(wbits=GZIP_FORMAT)
        output = bytearray()
        while not stream.eof:
            output += stream.decompress(self._receive(self.answers.read, 1))
        return output.decode()

    def _receive(self, read, *arguments):
        try:
            if data := read(*arguments):
                return data
            fate = "died"
        except TimeoutError:
            fate = "hangs"
        self.qemu.kill()
        raise AssertionError(f"the guest {fate}. From {self.console}:\n{self.new_messages()}")

    def new_messages(self):
        """What the kernel has said since the last call. It prints each message before it goes on."""
        text = self.console.read_text(errors="replace")
        news, self.console_seen = text[self.console_seen:], len(text)
        return news

    def assert_no_trouble(self):
        messages = self.new_messages()
        print(messages, end="")
        if TROUBLE.search(messages):
            raise AssertionError(f"the guest's kernel is in trouble. From {self.console}:\n{messages}")

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.answers.close()
        self.port.close()
