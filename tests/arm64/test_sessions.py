"""A session from either architecture reads on the other."""

import base64
import io
import re
import tarfile

from live.support.shell import Shell
from live.support.stacks import folded


def test_a_session_from_x86_reads_on_arm64(guest):
    guest.script("tar xzf /data/format-1.tar.gz")
    session = "--session-dir=format-1/session"
    stacks = folded(guest, session)
    assert (stacks.total(), stacks["sample", "_start", "run", "in_parent", "spin"]) == (2519 + 2396, 1357)
    assert "file format elf64-x86-64" in guest.run("opannotate", session, "--assembly").stdout


def test_a_session_from_arm64_reads_on_x86(guest, programs, workloads, pytestconfig, tmp_path):
    guest.run("operf", "-g", "--event=cycles:0:0:0:1", programs.basic, 30)
    packed = base64.b64decode(guest.script("tar cz oprofile_data | base64").stdout)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(tmp_path)
    host = Shell(pytestconfig.getoption("bindir").resolve(), tmp_path)
    assert folded(host) == folded(guest)
    assert host.report()["recordings"][0]["cpu_model"].startswith("Arm implementer")

    listing = host.run("opannotate", "--assembly", "--include-symbols=hot75").stdout
    assert "file format elf64-littleaarch64" in listing and "paciasp" in listing and ".inst" not in listing
    assert re.search(r"bl +[0-9a-f]+ <clock_gettime@plt>", listing)
    assert re.search(r"b\.le +[0-9a-f]+ <hot75\+0x", listing)
    lines = host.report("-l", "-d", "-g").shares("line")
    assert lines.most_common(1)[0][0] == workloads.line_of("basic.c", "The loop of hot75")
