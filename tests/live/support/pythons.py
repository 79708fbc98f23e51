"""Altered copies of Debian's Python. Each function gives the command that runs one."""

import re
import subprocess
from pathlib import Path

DEBIAN = "/usr/bin/python3"


def copy_of_python(folder, name):
    """No debug file is found for it."""
    build_id = re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", DEBIAN], text=True))[1]
    content = Path(DEBIAN).read_bytes().replace(bytes.fromhex(build_id), bytes(20))
    (folder / name).write_bytes(content.replace(f"{build_id[2:]}.debug".encode(), b"0" * 44))
    (folder / name).chmod(0o755)
    return "env", "PYTHONHOME=/usr", folder / name


def unknown_python(folder):
    """It claims to be 3.99."""
    command = copy_of_python(folder, "python3")
    symbols = subprocess.check_output(["objdump", "--dynamic-syms", DEBIAN], text=True)
    address = int(re.search(r"^(\w+) .* Py_Version$", symbols, re.M)[1], 16)
    with command[-1].open("r+b") as file:
        file.seek(address - 0x400000 + 2)
        file.write(bytes([99]))
    return command
