"""Sessions that OProfile wrote give OProfile's reports, and no wrong name or count however odd they are."""

import os
import re
import shutil
import subprocess

import pytest

from .support.oprofile import ABI_OF_0X11_ON_I386, Demo, MadeSession

pytestmark = pytest.mark.sanitized

REPORTS = {
    "opreport.txt": ["opreport"],
    "opreport-l.txt": ["opreport", "-l"],
    "opreport-gdf.txt": ["opreport", "-gdf"],
    "opreport-c.txt": ["opreport", "-c"],
    "opreport-Xdg.xml": ["opreport", "-Xdg"],
    "opannotate-s.txt": ["opannotate", "-s"],
}
DEMO_COUNTS = {"heavy": 159, "lib_sum": 37, "light": 20}
HEAVY, LIGHT, LIB_SUM = 0x11a9, 0x121f, 0x10f9


@pytest.fixture
def demo(shell):
    return Demo(shell.home / "root")


@pytest.fixture
def made(shell):
    return MadeSession(shell.home / "oprofile_data")


def without_what_may_differ(text):
    """The CPU's name, the event's description and the command line."""
    text = re.sub(r"CPU: .*, speed", "CPU: speed", text)
    text = re.sub(r"events \(.*\) with a unit", "events with a unit", text)
    text = re.sub(r'(cputype|processor|title)="[^"]*"', r"\1", text)
    return re.sub(r"Command line: .*", "Command line:", text)


def without_libc_names(call_graph):
    """libc is not in the recording, so its two functions are one row, which goes by its path."""
    libc = "libc.so.6                /usr/lib/x86_64-linux-gnu/libc.so.6"
    text = re.sub(r"libc.so.6 +\w+", libc, call_graph)
    rule = "-" * 79 + "\n"
    return (text[:text.index(f"{rule}0              0  libc")]
            + f"{rule}0              0  {libc}\n"
            + "  132      61.1111  demo                     main\n"
            + "  84       38.8889  demo                     worker\n"
            + f"  0              0  {libc} [self]\n{rule}")


def assert_oprofiles_report(shell, demo, name, *where):
    expected = without_libc_names(demo.expected(name)) if name == "opreport-c.txt" else demo.expected(name)
    result = shell.run(*REPORTS[name], "-m", "tgid", *where)
    assert without_what_may_differ(result.stdout) == without_what_may_differ(expected)
    assert [line for line in result.stderr.splitlines() if "libc.so.6" not in line] == []


def symbols(shell, *arguments):
    return shell.report("-l", *arguments).samples_by("symbol")


@pytest.mark.parametrize("name", REPORTS)
def test_reports_are_oprofiles(shell, demo, name):
    assert_oprofiles_report(shell, demo, name, *demo.options)


def test_every_report_of_oprofiles_is_compared(demo):
    assert set(os.listdir(demo.folder / "expected")) == REPORTS.keys()


def test_gprof_gets_the_arcs_within_the_program(shell, demo):
    shell.run("opgprof", "/home/user/demo/demo", *demo.options)
    flat = shell.run("/usr/bin/gprof", "-b", "-p", demo.folder / "demo").stdout
    rows = {fields[-1]: fields[2:4] for fields in map(str.split, flat.splitlines()) if len(fields) == 7}
    assert (rows["heavy"], rows["light"]) == (["159.00", "159"], ["20.00", "84"])


def test_a_span_of_time_is_refused(shell, demo):
    assert "kept no times" in shell.refusal("opreport", *demo.options, "time:-10m..")


def test_threads_are_told_apart(shell, demo):
    assert "unknown   unknown           -        -  demo (16780)" in shell.run(
        "opreport", "--tree", *demo.options).stdout
    report = shell.report("--group-by=thread", "--tree", *demo.options)
    assert report.samples_by("tid").keys() == {16780, 16783, 16784}
    assert report.task(tid=16784)["process"] == report.task(tid=16780)["id"]
    assert symbols(shell, "tid:16784", *demo.options) == {"heavy": 27, "lib_sum": 37, "light": 20}


def test_pairs_are_not_passed_off_as_stacks(shell, demo):
    result = shell.run("opreport", "--format=folded", *demo.options)
    assert result.stdout.splitlines() == ["demo;heavy 86", "demo;heavy;mix 73", "demo;lib_sum 37",
                                          "demo;light 20"]
    assert "only pairs of caller and callee" in result.stderr


def test_the_callers_of_one_function(shell, demo):
    lines = shell.run("opreport", "-c", "-n", "-m", "tgid", "-i", "worker", *demo.options).stdout.splitlines()
    assert [(line.split()[0], line.split()[2]) for line in lines[1:-1]] == [
        ("84", "libc.so.6"), ("0", "demo"), ("84", "demo"), ("0", "demo")]


def test_the_callers_of_no_function_are_refused(shell, demo):
    assert "none of the session's 216 samples matches --include-symbols" in shell.refusal(
        "opreport", "-c", "-i", "nosuch", *demo.options)


def test_opgprof_warns_only_of_the_names_that_it_writes(shell, demo):
    command = ["opgprof", "/home/user/demo/demo", *demo.options]
    assert "warning" not in shell.run(*command).stderr  # libc is missing.
    os.utime(demo.folder / "demo", (1, 1))
    assert "no function names for /home/user/demo/demo" in shell.refusal(*command)
    assert shell.run(*command, "--trust-binaries").stderr.count("function names may be wrong") == 1


def test_a_binary_of_another_time_gives_no_names_unless_trusted(shell, demo):
    os.utime(demo.folder / "demo", (86400, 86400))
    report = shell.report("-l", *demo.options)
    assert report.samples_by("symbol") == {"[unknown]": 179, "lib_sum": 37}
    assert re.search("1970-01-02 00:00:00 UTC.*--trust-binaries", report.warnings()["no-names"])
    trusting = shell.report("-l", "--trust-binaries", *demo.options)
    assert trusting.samples_by("symbol") == DEMO_COUNTS
    assert "/home/user/demo/demo" in trusting.warnings()["trusted-binary"]


def test_the_image_path_is_searched_for_the_right_binary(shell, demo):
    (demo.root / "a").mkdir()
    shutil.copyfile(demo.folder / "libwork.so", demo.root / "a/demo")
    assert symbols(shell, demo.options[0]) == {"[unknown]": 216}
    assert symbols(shell, demo.options[0], "-p", demo.root) == DEMO_COUNTS
    assert "--root" in shell.refusal("opreport", demo.options[0], "--root=nowhere")


def test_annotations_never_replace_sources_under_the_root(shell, demo):
    message = shell.refusal("opannotate", "-s", "-m", "tgid", "-o", demo.root, *demo.options)
    assert "would overwrite" in message


@pytest.mark.parametrize("form, order", [("0x11", "<"), ("0x12", "<"), ("0x13", ">"), ("0x12", ">"),
                                         ("0x13-i386", "<"), ("0x11-i386", "<")])
def test_each_format_and_machine(shell, demo, made, form, order):
    if form == "0x11-i386":
        (made.session_dir / "abi").write_text(ABI_OF_0X11_ON_I386)
    made.add(demo.folder / "demo", [(HEAVY, 2**32 - 1), (LIGHT, 3), (HEAVY, 5), (0, 1)],
             form=form, order=order)
    assert symbols(shell) == {"heavy": 2**32 + 4, "light": 3, "[unknown]": 1}
    assert "speed 1500.5 MHz" in shell.run("opreport").stdout


def test_cpus_events_and_counts_are_columns(shell, demo, made):
    for leaf, count in (("A.10.0.all.all.0", 1), ("A.10.0.all.all.1", 2), ("A.20.0.all.all.1", 4),
                        ("B.10.65.all.all.0", 8)):
        made.add(demo.folder / "demo", [(HEAVY, count)], leaf=leaf)

    def cells(*arguments):
        return shell.run("opreport", "-l", "-n", *arguments).stdout.split()[:-1:2]
    assert cells() == ["3", "4", "8"]
    assert cells("event:A", "count:10") == ["1", "2"]
    assert cells("cpu:0", "unit-mask:65") == ["8"]


def test_timer_mode(shell, demo, made):
    made.add(demo.folder / "demo", [(HEAVY, 3), (LIGHT, 1)], leaf="TIMER.0.0.all.all.all")
    lines = shell.run("opreport", "-l").stdout.splitlines()
    assert lines[1] == "Profiling through timer interrupt"
    assert lines[3].split() == ["3", "75.0000", "heavy"]


def test_arcs_between_images_that_were_not_separated(shell, demo, made):
    program, library = demo.folder / "demo", demo.folder / "libwork.so"
    made.add(library, [(LIB_SUM, 7)])
    made.add(program, [(0x1273 << 32 | LIB_SUM, 7)], callee=library)
    # A call that ends heavy returns to the first byte of light, and is still heavy's.
    made.add(program, [(LIGHT << 32 | 0x1273, 7), (0x12c6 << 32 | LIGHT, 7)], callee=program)
    blocks = shell.run("opreport", "-c", "-n").stdout.split("-" * 79 + "\n")[1:-1]
    assert [[line.split()[-1] for line in block.splitlines()] for block in blocks] == [
        ["light", "lib_sum", "[self]"], ["worker", "heavy", "light", "[self]"],
        ["heavy", "light", "lib_sum", "[self]"], ["worker", "heavy", "[self]"]]


def add_kernel_code(shell, made):
    """Gives the options with which all of it has names."""
    (shell.home / "k.s").write_text("".join(f".section {section}, \"ax\"\n.type {name}, @function\n"
                                            f"{name}: .skip 16\n.size {name}, 16\n" for section, name in
                                            ((".text", "first"), (".text", "second"),
                                             (".init.text", "boot"))))
    subprocess.run("as -g k.s -o my-fs.ko; ld -Ttext=0xffffffff81000000 -e 0 my-fs.ko -o vmlinux",
                   shell=True, cwd=shell.home, check=True)
    (shell.home / "proc").mkdir()
    (shell.home / "proc/kallsyms").write_text(
        "ffffffff92000000 T _text\nffffffff92000040 T schedule\nffffffff92000080 T _etext\n")
    time = int((shell.home / "vmlinux").stat().st_mtime)
    made.add("/vmlinux", [(17, 1)], application="/bin/app", kernel=True, time=time)
    made.add("{kern}/my_fs", [(0, 2)], application="/bin/app", kernel=True)
    made.add("/proc/kallsyms", [(0x41, 4)], application="/bin/app", kernel=True)
    made.add("{kern}/no-vmlinux", [(0, 8)], kernel=True)
    made.add("{anon:[heap]}/12.0x7000.0x7fff", [(0x10, 16)], application="/bin/app")
    return [f"--root={shell.home}", f"--image-path={shell.home}", "--trust-binaries"]


def addresses(shell, *options):
    return {row["samples"]: (row["image"], row["symbol"], int(row["address"], 16))
            for row in shell.report("-d", *options).rows}


KERNEL_ADDRESSES = {1: ("/vmlinux", "second", 0xffffffff81000011), 2: ("my_fs", "first", 0),
                    4: ("kallsyms", "schedule", 0xffffffff92000041), 8: ("no-vmlinux", "[unknown]", 0),
                    16: ("[heap] (tgid:12 range:0x7000-0x7fff)", "[unknown]", 0x7010)}


def test_kernel_and_anonymous_code(shell, made):
    options = add_kernel_code(shell, made)
    assert addresses(shell, *options) == KERNEL_ADDRESSES
    # Neither a module nor kallsyms has a time by which to check it.
    assert symbols(shell, *options[:2]) == {"second": 1, "[unknown]": 30}
    assert "<second>:" in shell.run("opannotate", "-a", *options).stdout
    assert shell.report("image:/bin/app")["samples"] == 23


def test_losses(shell, demo, made):
    made.add(demo.folder / "demo", [(HEAVY, 90)])
    for name, text in (("cpu0/sample_lost_overflow", "3\n"), ("cpu1/sample_lost_overflow", "4\n"),
                       ("lost_no_mapping", "3"), ("bt_lost_no_mapping", "50"),
                       ("cpu0/sample_received", "100"), ("throttled/CYCLES", "")):
        (made.folder / "stats" / name).parent.mkdir(exist_ok=True)
        (made.folder / "stats" / name).write_text(text)
    report = shell.report()
    assert (report["samples"], report["lost"]) == (90, 10)
    assert report.warnings().keys() == {"lost-samples", "throttled"}


@pytest.mark.parametrize("harm, left", [
    (lambda data: b"", 0), (lambda data: data[:60], 0), (lambda data: data[:140], 1),
    (lambda data: data[:-1], 3), (lambda data: data + b"x", 0), (lambda data: b"\x7fELF" + data[4:], 0),
    (lambda data: data[:4] + b"\x10" + data[5:], 0), (lambda data: data[:72] + b"\xff" * 8 + data[80:], 0),
    (lambda data: data[:76] + b"\x01" + data[77:], 0),
    (lambda data: data[:120] + b"\xee" * 16 + data[136:], 0),
    (lambda data: data[:120] + bytes(16) + data[136:], 2)])
def test_a_damaged_file_is_named_and_adds_no_wrong_count(shell, demo, made, harm, left):
    made.add(demo.folder / "libwork.so", [(LIB_SUM, 100)])
    file = made.add(demo.folder / "demo", [(HEAVY, 1), (LIGHT, 2)])
    file.write_bytes(harm(file.read_bytes()))
    report = shell.report("-l")
    assert report["samples"] == 100 + left
    assert str(file) in report.warnings()["damaged"]


def test_what_is_no_sample_file_is_named_and_never_opened(shell, demo, made):
    file = made.add(demo.folder / "demo", [(HEAVY, 1)])
    os.mkfifo(file.with_name("A.1.0.all.all.all"))
    file.with_name("loop").symlink_to(made.folder)
    shutil.copy(file, f"{file}~")
    with file.with_name("B.1.0.all.all.all").open("wb") as huge:
        huge.truncate(2 << 30)
    report = shell.report()
    assert report["samples"] == 1
    assert [warning["code"] for warning in report["warnings"]] == ["damaged"] * 4


def test_an_empty_session(shell, made):
    assert "OProfile wrote none" in shell.refusal("opreport")


def test_our_own_sessions_take_only_the_same_content_from_elsewhere(recorder, basic):
    program = shutil.copy(basic, recorder.home / "program")
    recorder.run("operf", "--no-keep-images", program, 20)
    moved = recorder.home / "root" / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    program.rename(moved)
    assert "hot75" not in symbols(recorder)
    assert "hot75" in symbols(recorder, "--root=root")
    assert "hot75" in symbols(recorder, "--image-path=root")
    moved.write_bytes(moved.read_bytes() + b"\0")
    assert "hot75" not in symbols(recorder, "--root=root", "--image-path=root", "--trust-binaries")
