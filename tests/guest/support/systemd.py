"""A guest whose first process is this machine's systemd, with no units but those that opkin's needs."""

import dataclasses
import re
import shutil
from pathlib import Path

from .initramfs import BINDIR, Initramfs, find_program
from .machine import ONE_CPU

SYSTEMD = Path("/lib/systemd/systemd")
UNITS = Path("/etc/systemd/system")

HARDWARE = dataclasses.replace(
    ONE_CPU, kernel_options=f"{ONE_CPU.kernel_options} rdinit={SYSTEMD} systemd.unit=harness.service")

FILES = {
    "/etc/machine-id": 32 * "1",
    "/etc/passwd": "root:x:0:0::/:/bin/sh",
    "/etc/group": "root:x:0:\nnogroup:x:65534:",
    UNITS / "basic.target": "[Unit]\nDefaultDependencies=no",
    UNITS / "sysinit.target": "[Unit]\nDefaultDependencies=no",
    UNITS / "harness.service": "[Service]\nExecStart=/init",
    # There is no journal. A call that the filter forbids must not go unnoticed, so it kills.
    UNITS / "opkin.service.d/test.conf": "[Service]\nStandardOutput=append:/run/log\nSystemCallErrorNumber=\n"
                                         "TimeoutSec=infinity",
}
FILES[UNITS / "opkin-push.service.d/test.conf"] = FILES[UNITS / "opkin.service.d/test.conf"]


def initramfs_with_systemd(root, bindir):
    initramfs = Initramfs(root)
    initramfs.add_commands(bindir)
    initramfs.add_program(find_program("systemctl"), "/bin/systemctl")
    for program in (SYSTEMD, SYSTEMD.with_name("systemd-executor")):  # Only later releases have the second.
        if program.exists():
            initramfs.add_program(program)
    for name, text in FILES.items():
        file = root / Path(name).relative_to("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + "\n")
    units = root / UNITS.relative_to("/")
    shutil.copy(SYSTEMD.with_name("system") / "modprobe@.service", units)
    for name in ("opkin.service", "opkin-push.service"):
        text = (bindir.parent / "lib/systemd/system" / name).read_text()
        (units / name).write_text(re.sub(r"(?m)^(Exec\w+=-?)\S*/", rf"\1{BINDIR}/", text))
    return initramfs
