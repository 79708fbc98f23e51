"""Sessions in OProfile's format: one that OProfile itself recorded, and ones made up byte by byte."""

import struct
import subprocess
from pathlib import Path

RECORDED = Path(__file__).parents[2] / "data/oprofile-session.tar.gz"


class Demo:
    """OProfile's recording of a program with two threads and a fork, and its reports, unpacked in `root`."""

    def __init__(self, root):
        root.mkdir()
        subprocess.run(["tar", "--no-same-owner", "-xzf", RECORDED, "-C", root], check=True)
        self.root = root
        self.folder = root / "home/user/demo"
        self.session_dir = self.folder / "oprofile_data"
        self.options = [f"--session-dir={self.session_dir}", f"--root={root}"]

    def expected(self, name):
        return (self.folder / "expected" / name).read_text()


# After the six words that every header starts with: is_kernel, MHz, time, callee is_kernel, two starts.
HEADERS = {"0x13": (0x13, "I4xdQI4xQQ"), "0x12": (0x12, "I4xdQI12xQQ8x"), "0x11": (0x11, "I4xdQI12xQQ8x"),
           "0x13-i386": (0x13, "IdQIQQ"), "0x11-i386": (0x11, "IdII12xQQ4x")}

ABI_OF_0X11_ON_I386 = """\
sizeof_time_t 4
sizeof_odb_descr_t 32
sizeof_odb_node_t 16
sizeof_struct_opd_header 76
offsetof_node_value 8
offsetof_header_is_kernel 24
offsetof_header_cpu_speed 28
offsetof_header_mtime 36
offsetof_header_cg_to_is_kernel 40
offsetof_header_anon_start 56
offsetof_header_cg_to_anon_start 64
little_endian 1
"""


def sample_file(counts, time=0, kernel=False, form="0x13", order="<"):
    """`counts` is a list of (key, count)."""
    version, rest = HEADERS[form]
    header = struct.pack(f"{order}4s5I{rest}", b"DAE\n", version, 1, 0x3c, 0, 1000,
                         kernel, 1500.5, time, 0, 0, 0)
    nodes = b"".join(struct.pack(f"{order}QII", key, count, 0) for key, count in [(0, 0), *counts])
    return header + struct.pack(f"{order}II24x", 128, len(counts) + 1) + nodes.ljust(20 * 128, b"\0")


def mangled(image):
    return f"{{root}}{image}" if str(image).startswith("/") else image


class MadeSession:
    def __init__(self, session_dir):
        self.session_dir = session_dir
        self.folder = session_dir / "samples/current"
        (self.folder / "stats").mkdir(parents=True)

    def add(self, image, counts, application=None, callee=None, leaf="CYCLES.1000.0.all.all.all", **header):
        """An image is a path, or a name such as {kern}/ext4. Its time is the file's, unless one is given."""
        if isinstance(image, Path):
            header.setdefault("time", int(image.stat().st_mtime))
        arcs = ["{cg}", mangled(callee)] if callee else []
        file = self.folder.joinpath(mangled(application or image), "{dep}", mangled(image), *arcs, leaf)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(sample_file(counts, **header))
        return file
