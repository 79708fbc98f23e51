"""--vmlinux: the kernel's ELF file gives names and lines only if it is the kernel that is running."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.root


def running_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    start = notes.index(struct.pack("<II", 20, 3) + b"GNU\0") + 12
    return notes[start:start + 20].hex()


@pytest.fixture(scope="module")
def functions():
    """Each function of the running kernel: its distance from the first, and its names."""
    lines = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    addresses = {line[2]: int(line[0], 16) for line in lines}
    start, end = addresses["_stext"], addresses["_etext"]
    names = {end - start: []}
    for address, _, name, *_ in lines:
        if start <= int(address, 16) < end:
            names.setdefault(int(address, 16) - start, []).append(name)
    return sorted(names.items())


@pytest.fixture(scope="module")
def link(functions, public_folder):
    """Links a stand-in for vmlinux, in which the kernel's Nth function is fN, at line N of kernel.c."""
    source = ['.file 1 "kernel.c"']
    for number, ((start, _), (end, _)) in enumerate(zip(functions, functions[1:]), 1):
        source.append(f".type f{number},@function; .size f{number},{end - start}; f{number}:\n"
                      f".loc 1 {number}\nnop; .fill {end - start - 1},1,0x90")
    code = public_folder / "kernel.o"
    subprocess.run(["as", "-o", code], input="\n".join(source) + "\n", text=True, check=True)

    def link(name, build_id, *objects):
        # Not where the kernel runs, as after a boot at a random address.
        subprocess.run(["ld", "-e0", "-Ttext=0xffffffff80200000", f"--build-id=0x{build_id}", *objects, code,
                        "-o", public_folder / name], check=True)
        return public_folder / name
    return link


@pytest.fixture(scope="module")
def vmlinux(link):
    return link("vmlinux", running_build_id())


@pytest.fixture(scope="module")
def in_kernel(workloads):
    return workloads.build("in_kernel.c")


def samples_by(report, key, image):
    totals = {}
    for row in report["rows"]:
        if row["image"] == str(image):
            totals[row[key]] = totals.get(row[key], 0) + row["samples"]
    assert sum(totals.values()) > 100
    return totals


def test_the_running_kernels_file_gives_names_and_lines(shell, in_kernel, vmlinux, functions):
    own = shutil.copy(vmlinux, shell.home)
    assert "--vmlinux" not in shell.run("operf", "-k", "vmlinux", "--no-keep-images", in_kernel).stderr
    detailed = shell.report("-l", "-d", "-g")
    for row in detailed["rows"]:
        if row["image"] == own:
            assert (row["symbol"], Path(row["file"]).name) == (f"f{row['line']}", "kernel.c")
    by_line = samples_by(detailed, "line", own)

    # Without the file, the same samples have kallsyms' names for the same functions.
    os.remove(own)
    plain = shell.report("-l")
    assert "no-lines" in [warning["code"] for warning in plain["warnings"]]
    for name, samples in samples_by(plain, "symbol", own).items():
        assert samples == sum(count for line, count in by_line.items() if name in functions[line - 1][1])


def test_an_archive_has_the_kernels_file(shell, in_kernel, vmlinux):
    own = shutil.copy(vmlinux, shell.home)
    shell.run("operf", "-k", "vmlinux", in_kernel)
    before = samples_by(shell.report("-d", "-g"), "line", own)
    shell.run("oparchive", "-o", "copy")
    os.remove(own)
    shutil.rmtree(shell.home / "oprofile_data")
    assert None not in before
    assert samples_by(shell.report("-d", "-g", "archive:copy"), "line", own) == before


def test_opcontrol_keeps_the_file_with_the_session(daemon, in_kernel, vmlinux):
    own = shutil.copy(vmlinux, daemon.shell.home)
    assert daemon.control("--vmlinux", "vmlinux", "--image=vmlinux").stderr == ""
    assert f"vmlinux file: {own}" in daemon.status()
    daemon.record(in_kernel)
    os.remove(own)
    report = daemon.report("-l")
    assert report.values("image") == {own}
    hottest = max(report["rows"], key=lambda row: row["samples"])["symbol"]
    assert f"<{hottest}>" in daemon.shell.run("opannotate", daemon.option, "-a", "-i", hottest).stdout
    daemon.control("--no-vmlinux")
    assert "vmlinux file: none" in daemon.status()


@pytest.mark.parametrize("fault, reason", [
    ("other", "is not the running kernel"), ("stripped", "stripped"), ("shifted", "do not lie"),
])
def test_any_other_file_is_not_used(cgroup, daemon, in_kernel, link, fault, reason):
    padding = daemon.shell.home / "padding.o"
    subprocess.run(["as", "-o", padding], input=b".fill 7\n", check=True)
    extras = {"other": [], "stripped": ["-s"], "shifted": [padding]}[fault]
    path = link(fault, "ab" * 20 if fault == "other" else running_build_id(), *extras)
    assert reason in daemon.control(f"--vmlinux={path}", f"--cgroup={cgroup.name}", "--start").stderr
    cgroup.enter(daemon.shell).run(in_kernel)
    daemon.control("--shutdown")
    report = daemon.report("-l")
    assert reason in "".join(warning["message"] for warning in report["warnings"])
    assert str(path) not in report.values("image")
    assert "[unknown]" not in samples_by(report, "symbol", "kallsyms")


def test_a_wrong_file_is_noticed_as_it_is_set(daemon, basic):
    (daemon.shell.home / "vmlinuz").write_bytes(b"MZ compressed")
    assert "not an ELF file" in daemon.refusal("--vmlinux=vmlinuz")
    assert "absent" in daemon.shell.refusal("operf", "--vmlinux=absent", "true")
    assert running_build_id() in daemon.control(f"--vmlinux={basic}").stderr
