"""What opimport and oparchive write gives the same reports once the originals are gone."""

import os
import shutil
import subprocess

import pytest

from .support.files import files_in
from .support.oprofile import ABI_OF_0X11_ON_I386, Demo, MadeSession, sample_file
from .support.shell import finish
from .test_debug_forms import DWZ, SPLIT_OFF
from .test_oprofile_sessions import (DEMO_COUNTS, HEAVY, KERNEL_ADDRESSES, REPORTS, add_kernel_code,
                                     addresses, assert_oprofiles_report, symbols, without_what_may_differ)

pytestmark = pytest.mark.sanitized


@pytest.fixture
def demo(shell):
    return Demo(shell.home / "root")


def test_an_imported_session_needs_no_binaries(shell, demo):
    before = files_in(demo.root)
    result = shell.run("opimport", "-V", "--session-dir=new", f"--root={demo.root}", demo.session_dir)
    assert "wrote 216 samples to new/samples/current, and kept 2 of its 3 images" in result.stderr
    assert "16784.all: 37 samples" in result.stderr
    assert files_in(demo.root) == before
    shutil.rmtree(demo.session_dir)
    for name in ("demo", "libwork.so"):
        (demo.folder / name).unlink()
    for name in REPORTS:
        assert_oprofiles_report(shell, demo, name, "--session-dir=new", f"--root={demo.root}")


def test_importing_in_place_keeps_the_original_and_replaces_nothing(shell, demo):
    shell.run("opimport", *demo.options)
    assert symbols(shell, demo.options[0]) == DEMO_COUNTS
    assert symbols(shell, "session:current.oprofile", *demo.options) == DEMO_COUNTS
    assert "already in opkin's format" in shell.refusal("opimport", *demo.options)
    message = shell.refusal("opimport", "-f", "--name=current", "session:current.oprofile", *demo.options)
    assert "--force is not needed" in message and "exists already" in message
    assert sorted(os.listdir(demo.session_dir / "samples")) == ["current", "current.oprofile"]


@pytest.mark.parametrize("name", ["plain", "two words; $HOME", "it's\n\\n\x1b\udcff"])
def test_suggested_commands_can_be_pasted(shell, name):
    def paste(*command):
        advice = shell.run(*command).stderr.splitlines()[-1].partition(" with: ")[2]
        return shell.run("/bin/bash", "-c", advice, env={"PATH": f"{shell.bindir}:/usr/bin"}).stdout
    demo = Demo(shell.home / "the root")
    assert "libwork.so" in paste("oparchive", "-o", name, *demo.options)
    assert "159.00" in paste("opgprof", "-o", f"{name}.out", "/home/user/demo/demo", *demo.options)


def test_an_archive_given_as_a_session_is_recognised(shell, demo):
    shell.run("oparchive", "-o", "my copy", *demo.options)
    assert "Name it as archive:'my copy'" in shell.refusal("opreport", "--session-dir=my copy")
    assert "Name it as archive:'./my copy'" in shell.refusal("opreport", "--diff", "my copy", "my copy")
    assert "archive" not in shell.refusal("opreport", "--session-dir=root").split("\n", 1)[1]


def test_a_binary_of_another_time_is_imported_only_on_trust(shell, demo):
    os.utime(demo.folder / "demo", (1, 1))
    assert "--trust-binaries" in shell.run("opimport", "-o", "wary", *demo.options).stderr
    assert symbols(shell, "--session-dir=wary") == {"[unknown]": 179, "lib_sum": 37}
    assert symbols(shell, "--session-dir=wary", demo.options[1], "--trust-binaries") == DEMO_COUNTS
    shell.run("opimport", "-o", "trusting", "--trust-binaries", *demo.options)
    report = shell.report("-l", "--session-dir=trusting")
    assert report.samples_by("symbol") == DEMO_COUNTS
    assert "trusted-binary" in report.warnings()


@pytest.mark.parametrize("write, read", [("opimport", ["--session-dir=copy"]),
                                         ("oparchive", ["archive:copy", "--trust-binaries"])])
def test_kernel_names_losses_and_damage_are_carried_over(shell, write, read):
    made = MadeSession(shell.home / "oprofile_data")
    options = add_kernel_code(shell, made)
    (made.folder / "stats/lost_kernel").write_text("9")
    made.add("/cut", [(0, 1)]).write_bytes(b"DAE")
    shell.run(write, "-o", "copy", *options)
    subprocess.run("rm -r oprofile_data vmlinux my-fs.ko proc", shell=True, cwd=shell.home, check=True)
    assert addresses(shell, *read) == KERNEL_ADDRESSES
    assert shell.report(*read)["lost"] == 9
    assert "/cut/" in shell.report(*read).warnings()["damaged"]


def test_converting_one_file(shell):
    counts = [(HEAVY, 7), (2**40, 2**32 - 1)]
    (shell.home / "abi").write_text(ABI_OF_0X11_ON_I386)
    (shell.home / "foreign").write_bytes(sample_file(counts, time=99, form="0x11-i386", order=">"))
    assert "--abi" in shell.refusal("opimport", "-o", "native", "foreign")
    assert "does not describe" in shell.refusal("opimport", "-a", "foreign", "-o", "native", "foreign")
    assert "--output" in shell.refusal("opimport", "-a", "abi", "foreign")
    shell.run("opimport", "-a", "abi", "-o", "native", "foreign")
    assert (shell.home / "native").read_bytes() == sample_file(counts, time=99)


def test_an_archive_of_oprofiles_session(shell, demo):
    shell.run("oparchive", "--sources", "-o", "copy", *demo.options)
    shell.run("oparchive", "--sources", "-o", "copy of copy", "archive:copy")
    assert (shell.home / "copy/var/lib/oprofile/abi").is_file()
    for name in ("oprofile_data", "demo", "libwork.so", "demo.c", "work.c", "mix.h"):
        subprocess.run(["rm", "-r", demo.folder / name], check=True)
    shutil.rmtree(shell.home / "copy")
    for name in REPORTS:
        assert_oprofiles_report(shell, demo, name, "archive:copy of copy")


def test_an_archive_with_the_session_at_its_original_path(shell, demo):
    assert symbols(shell, "archive:root") == DEMO_COUNTS
    assert symbols(shell, "archive:root", "--session-dir=/home/user/demo/oprofile_data") == DEMO_COUNTS
    assert "not an archive" in shell.refusal("opreport", f"archive:{demo.folder}/expected")
    assert "nowhere" in shell.refusal("opreport", "archive:nowhere")


def test_two_archives_are_compared(shell, demo):
    shell.run("oparchive", "-o", "main", "tid:16780", *demo.options)
    report = shell.run("opreport", "-l", "-n", "{", "archive:main", "}", "{", "archive:root", "}").stdout
    assert [line.split()[2] for line in report.splitlines()] == ["-26.3889", "+++", "+++"]


def test_listing_and_choosing(shell, demo):
    def listed(*arguments):
        paths = shell.run("oparchive", "-l", *arguments, *demo.options).stdout.splitlines()
        assert all(os.path.isfile(path) for path in paths)
        return sorted(os.path.basename(path) for path in paths if "{root}" not in path)
    assert listed() == ["abi", "demo", "libwork.so"]
    assert listed("-x", "--sources") == ["abi", "demo", "demo.c", "mix.h"]
    assert os.listdir(shell.home) == ["root"]
    shell.run("oparchive", "-x", "-o", "own", "tid:16784", *demo.options)
    assert symbols(shell, "archive:own") == {"heavy": 27, "light": 20}
    assert "two sessions called current" in shell.refusal("oparchive", "-o", "own", *demo.options)
    assert "was chosen" in shell.refusal("oparchive", "-o", "none", "tid:1", *demo.options)
    assert "--output-directory" in shell.refusal("oparchive", *demo.options)


def build(shell, workloads, flags="", afterwards=""):
    """In a folder of its own, with its sources."""
    folder = shell.home / "build"
    folder.mkdir(exist_ok=True)
    for name in ("inlines.cpp", "burn.h"):
        shutil.copy2(workloads.sources / name, folder)
    script = f"g++ -O2 -g {flags} -c inlines.cpp -o a.o; g++ a.o -o a; {afterwards}"
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder / "a"


def every_report(shell, *where):
    commands = [["opreport"], ["opreport", "-gdf", "--inlines"], ["opreport", "-c"], ["opreport", "--tree"],
                ["opreport", "--stats"], ["opreport", "--format=folded"], ["opannotate", "-s"],
                ["opannotate", "-s", "--inlined-at"], ["opannotate", "-s", "-a"]]
    return [without_what_may_differ(shell.run(*command, *where).stdout) for command in commands]


@pytest.mark.parametrize("flags, afterwards, recording", [
    ("", "", "--keep-images"), ("-gdwarf-4", f"{DWZ}; {SPLIT_OFF}", "--keep-images"),
    ("-gsplit-dwarf", "", "--keep-images"), ("-Wl,--build-id=none", SPLIT_OFF, "--no-keep-images")],
    ids=["plain", "dwz-and-debug-link", "split", "not-kept"])
def test_an_archive_gives_the_same_reports(recorder, workloads, flags, afterwards, recording):
    program = build(recorder, workloads, flags, afterwards)
    recorder.run("operf", "-g", recording, program, 30)
    before = every_report(recorder)
    assert "(inlined)" in before[1] and "#include" in before[6]
    recorder.run("oparchive", "--sources", "--cmdline", "-o", "copy")
    shutil.rmtree(program.parent)
    shutil.rmtree(recorder.home / "oprofile_data")
    (recorder.home / "copy").rename(recorder.home / "moved")
    assert every_report(recorder, "archive:moved") == before
    assert "is newer" not in recorder.run("opannotate", "-s", "archive:moved", program).stderr


def test_two_programs_that_ran_from_one_path(recorder, workloads, basic):
    program = recorder.home / "program"
    for version in (basic, workloads.build("inlines.cpp")):
        program.unlink(missing_ok=True)
        shutil.copy(version, program)
        recorder.run("operf", "--append", program, 20)
    before = symbols(recorder, program)
    assert {"hot75", "run(double)"} <= before.keys()
    recorder.run("oparchive", "-o", "copy")
    assert not list((recorder.home / "copy").rglob("*.c"))
    program.unlink()
    shutil.rmtree(recorder.home / "oprofile_data")
    assert symbols(recorder, "archive:copy", program) == before


def test_only_the_chosen_samples_are_copied(recorder, workloads, basic):
    other = workloads.build("inlines.cpp")
    recorder.run("operf", "/bin/sh", "-c", f"{basic} 20; {other} 50")
    recorder.run("oparchive", "-o", "copy", basic)
    report = recorder.report("-l", "archive:copy")
    assert report.rows == recorder.report("-l", basic).rows
    assert "left-out" in report.warnings() and "low-coverage" not in report.warnings()
    assert not (recorder.home / "copy" / other.relative_to("/")).exists()


def test_only_the_chosen_processes_keep_their_command_lines(recorder, workloads, basic):
    def command_lines(*where):
        tasks = recorder.report("--tree", "--cmdline", *where)["tasks"]
        return {task["cmdline"] for task in tasks if task["cmdline"]}
    recorder.run("operf", "/bin/sh", "-c", f"{basic} 20; {workloads.build('inlines.cpp')} 50 secret; true")
    recorder.run("oparchive", "--cmdline", "-o", "part", basic)
    recorder.run("oparchive", "--cmdline", "-o", "whole")
    assert command_lines("archive:part") == {f"{basic} 20"}
    assert command_lines("archive:whole") == command_lines() and len(command_lines()) == 3


def test_excluding_libraries_warns_of_nameless_callers(recorder, copy_recording, basic):
    copy_recording("-g", basic, 60)
    assert "no names for callers" in recorder.run("oparchive", "-x", "-o", "own").stderr
    assert "callers" not in recorder.run("oparchive", "-o", "all").stderr


def test_sources_that_have_moved(recorder, workloads):
    program = build(recorder, workloads)
    recorder.run("operf", program, 30)
    before = without_what_may_differ(recorder.run("opannotate", "-s", f"lib-image:{program}").stdout)
    moved = program.parent.rename(recorder.home / "moved")
    recorder.run("oparchive", "-s", "-b", program.parent, "-d", "moved", "-o", "copy")
    shutil.rmtree(moved)
    after = recorder.run("opannotate", "-s", "archive:copy", f"lib-image:{program}").stdout
    assert "#include" in before and without_what_may_differ(after) == before


def test_a_program_is_chosen_by_its_path_below_a_root_or_an_archive(shell, demo):
    assert symbols(shell, "root/home/user/demo/libwork.so", *demo.options) == {"lib_sum": 37}
    assert symbols(shell, "archive:root/", "image:root/home/user/demo/demo") == DEMO_COUNTS
    assert "gprof root/home/user/demo/demo gmon.out" in shell.run(
        "opgprof", "archive:root", demo.folder / "demo").stderr
    assert "matches" in shell.refusal("opreport", demo.options[0], demo.folder / "demo")


@pytest.mark.root
def test_another_users_archive_is_called_private(unprivileged, shell, demo):
    copy = unprivileged.home / "copy"
    shell.run("oparchive", "-o", copy, *demo.options)
    copy.chmod(0o755)
    assert "private to the user" in unprivileged.refusal("opreport", "archive:copy")


def test_an_archive_of_a_running_recording_is_complete(recorder, basic):
    recorder.run("operf", basic, 20)
    with recorder.start("operf", "--append", "/bin/sh", "-c", "echo ready; read line") as operf:
        assert operf.stdout.readline() == "ready\n"
        recorder.run("oparchive", "-o", "copy")
        finish(operf, stdin="\n")
    report = recorder.report("-l", "archive:copy")
    assert "hot75" in report.values("symbol")
    assert not report.warnings().keys() & {"damaged", "cut-short", "missing-file"}


def test_nothing_is_written_outside_the_archive(recorder, workloads):
    outside = recorder.home / "outside"
    outside.mkdir()
    # From inside the archive, this path to the sources leads back out of it.
    program = build(recorder, workloads, f"-fdebug-prefix-map=$PWD={'/..' * 20}$PWD")
    recorder.run("operf", program, 20)
    (recorder.home / "linked").mkdir()
    (recorder.home / "linked/tmp").symlink_to(outside)
    before = files_in(recorder.home)
    recorder.run("oparchive", "--sources", "-o", "copy")
    assert "lacks the source file" in recorder.run("oparchive", "--sources", "-o", "linked").stderr
    assert {path: content for path, content in files_in(recorder.home).items()
            if path.parts[0] not in ("copy", "linked")} == before
    shutil.rmtree(program.parent)
    assert "#include" in recorder.run("opannotate", "-s", "archive:copy", program).stdout
    names = symbols(recorder, "archive:linked", "-x", program)
    assert "run(double)" in names and "[unknown]" not in names
