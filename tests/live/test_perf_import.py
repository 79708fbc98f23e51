"""opimport of what the real perf records here. The right answers are perf's own, and the workloads'."""

import collections
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from .support.shell import finish, wait_until
from .support.stacks import assert_always_through, folded, through

PERF = "/usr/bin/perf"
# Without --no-bpf-event it sleeps for up to a second at the end.
RECORD = [PERF, "record", "--no-bpf-event", "--freq=2000", "--output=perf.data"]
SCRIPT = [PERF, "script", "--input=perf.data"]
CLOCK = "--event=cpu-clock"
DWARF = "--call-graph=dwarf,2048"  # With more, the ring overflows on a busy machine.


@pytest.fixture
def perf(recorder):
    if not os.path.exists(PERF):
        pytest.skip("needs linux-perf")
    return recorder


def image_label(path):
    return {"[kernel.kallsyms]": "kallsyms"}.get(path, path)


def by_perf(shell, *key):
    """Samples by event, and by any of tid, image and symbol."""
    output = shell.run(*SCRIPT, "--hide-call-graph", "--no-inline", "--fields=tid,event,ip,sym,dso").stdout
    counts = collections.Counter()
    for line in output.splitlines():
        tid, event, symbol, image = re.fullmatch(r" *(-?\d+) +(\S+): +\w+ (.*) \((.*)\)", line).groups()
        fields = {"tid": int(tid), "symbol": symbol, "image": image_label(image)}
        counts[(event, *(fields[name] for name in key))] += 1
    return counts


def by_opkin(shell, *key):
    counts = collections.Counter()
    for row in shell.report("-l", "--group-by=thread").rows:
        counts[(row["event"], *(row[name] for name in key))] += row["samples"]
    return +counts


def assert_same_as_perf(shell, program):
    """Where the two choose between aliases, as in libraries, only the images are compared."""
    def own(counts):
        return {key: count for key, count in counts.items()
                if key[1] == str(program) and key[2] in functions}

    listed = shell.run("/usr/bin/nm", "--print-size", program).stdout.splitlines()
    functions = {line.split()[-1] for line in listed if len(line.split()) == 4}
    assert by_opkin(shell, "image") == by_perf(shell, "image")
    # Perf has no tid for a task that has been reaped, and opkin infers one.
    assert all(tid == -1 for _, tid, _ in by_perf(shell, "tid", "image") - by_opkin(shell, "tid", "image"))
    assert own(by_opkin(shell, "image", "symbol")) == own(by_perf(shell, "image", "symbol")) != {}


def symbols(shell, *arguments):
    return shell.report("-l", *arguments).samples_by("symbol")


@pytest.mark.parametrize("options", [[CLOCK], [CLOCK, "-z", "--event=page-faults"], [CLOCK, "--threads"],
                                     [CLOCK, "--buildid-mmap", "-k", "monotonic"]], ids=" ".join)
def test_samples_by_event_task_image_and_symbol_are_perfs(perf, workloads, options):
    program = workloads.build("spawn_kinds.c")
    perf.run(*RECORD, *options, program, 25)
    perf.run("opimport", "perf.data")
    assert_same_as_perf(perf, program)
    tree = perf.report("--tree")
    assert len(tree.made_by(tree["tasks"][0])) == 3


def test_a_user_imports_their_own_recording(perf, unprivileged_recorder, basic):
    unprivileged_recorder.run(*RECORD, CLOCK, basic, 20)
    unprivileged_recorder.run("opimport", "perf.data")
    assert_same_as_perf(unprivileged_recorder, basic)


def test_a_leader_samples_its_group(perf, basic):
    perf.run(*RECORD, "--event={cpu-clock,page-faults}:S", basic, 20)
    perf.run("opimport", "perf.data")
    assert_same_as_perf(perf, basic)
    periods = collections.Counter()
    for line in perf.run(*SCRIPT, "--fields=event,period").stdout.splitlines():
        periods[line.split()[1].removesuffix(":")] += int(line.split()[0])
    assert {event["name"]: event["weight"] for event in perf.report()["events"]} == periods


@pytest.mark.root
@pytest.mark.parametrize("options", [["--no-buildid-cache"], ["-z"], ["-z", "--buildid-mmap"]], ids=" ".join)
def test_the_running_kernel_has_names_and_leads_back_to_its_caller(perf, options):
    perf.run(*RECORD, CLOCK, "--call-graph=dwarf", *options, "/usr/bin/dd", "if=/dev/urandom", "of=/dev/null",
             "bs=1M", "count=20")
    perf.run("opimport", "perf.data")
    (_, _, hottest), count = by_perf(perf, "image", "symbol").most_common(1)[0]
    assert symbols(perf)[hottest] == count
    stacks = folded(perf)
    in_program = {stack: count for stack, count in stacks.items() if "__libc_start_main" in stack}
    assert through(in_program, "vfs_read") > 0.8 * through(stacks, "vfs_read")  # The loader reads too.


@pytest.mark.parametrize("flags, options", [
    (["-fno-omit-frame-pointer"], ["-g"]),
    (["-O2", "-fomit-frame-pointer"], [DWARF]),
    (["-O2", "-fomit-frame-pointer"], [DWARF, "-z"]),
    pytest.param(["-m32", "-O2", "-fomit-frame-pointer"], [DWARF],
                 marks=[pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")])],
    ids=" ".join)
def test_stacks_are_whole(perf, workloads, flags, options):
    perf.run(*RECORD, CLOCK, *options, workloads.build("basic.c", *flags), 40)
    perf.run("opimport", "perf.data")
    # A sample in a prologue has no frame yet, and one that faults may have no stack.
    stacks = folded(perf)
    stacks = collections.Counter({stack: count for stack, count in stacks.items()
                                  if stack[-1] == "hot75" and stack[-2] != "[unknown]"})
    assert_always_through(stacks, "main", "outer", "hot75")


@pytest.mark.parametrize("way", ["{record} | {opimport} -",
                                 "mkfifo fifo; {record} >fifo & {opimport} fifo",
                                 "{record} | {perf} inject -b | {opimport} -"])
def test_the_pipe_form(perf, basic, way):
    record = shlex.join([*RECORD, CLOCK, DWARF, "--output=-", str(basic), "40"])
    perf.run("/bin/sh", "-c", way.format(record=record, perf=PERF, opimport=perf.bindir / "opimport"))
    stacks = folded(perf)
    assert_always_through(collections.Counter({stack: count for stack, count in stacks.items()
                                               if stack[-1] == "hot75"}), "main", "outer", "hot75")
    assert os.listdir(perf.home / "oprofile_data/samples") == ["current"]


def test_a_rebuilt_program_is_found_by_its_build_id_or_not_at_all(perf, workloads):
    old, new = (workloads.build("rebuilt.c", f"-DVERSION={version}") for version in (1, 2))
    program = Path(shutil.copy(old, perf.home / "program"))
    perf.run(*RECORD, CLOCK, program, 40)
    perf.run(*RECORD, CLOCK, "--no-buildid", "--output=without-ids", program, 40)
    program.unlink()
    shutil.copy(new, program)

    def names(name, *arguments):
        perf.run("opimport", f"--name={name}", *arguments)
        return {symbol for symbol in symbols(perf, f"session:{name}") if re.match(r"v\d_", symbol)}

    assert names("cached", "perf.data") == {"v1_hot"}
    assert names("unchecked", "without-ids") == set()
    shutil.rmtree(perf.home / ".debug")
    assert names("gone", "--trust-binaries", "perf.data") == set()
    assert "found no file with its build ID" in perf.report("-l", "session:gone").notices
    (perf.home / "saved").mkdir()
    shutil.copy(old, perf.home / "saved/program")
    assert names("moved", "--image-path=saved", "perf.data") == {"v1_hot"}


def test_a_program_that_is_overwritten_between_two_runs_does_not_name_the_first(perf, workloads):
    old, new = (workloads.build("rebuilt.c", f"-DVERSION={version}") for version in (1, 2))
    shutil.copy(old, perf.home / "program")
    script = f"./program 40; cp {new} program; ./program 40"
    perf.run(*RECORD, CLOCK, "-k", "monotonic", "/bin/sh", "-c", script)
    perf.run("opimport", "perf.data")
    report = perf.report("-l")
    assert {symbol for symbol in report.values("symbol") if re.match(r"v\d_", symbol)} == {"v2_hot"}
    assert "written again after it had been mapped" in report.notices


def test_a_running_process_and_a_killed_perf(perf, basic):
    with perf.start(basic, 100_000) as program:
        with perf.start(*RECORD, CLOCK, "--mmap-pages=1", f"--pid={program.pid}") as recording:
            file = perf.home / "perf.data"
            wait_until(lambda: file.exists() and file.stat().st_size > 20_000, "perf has written samples")
            recording.send_signal(signal.SIGKILL)
            finish(recording, status=-signal.SIGKILL)
    assert "perf was killed" in perf.run("opimport", "perf.data").stderr
    report = perf.report("-l")
    assert report.samples_by("symbol")["hot75"] > 100
    (described,) = report["recordings"]
    assert (described["scope"], described["target"]) == ("processes", str(program.pid))


def test_generated_code_is_named_by_a_perf_map_of_that_time(perf, workloads):
    perf.run(*RECORD, CLOCK, workloads.build("toy_jit.c"), 20, "map")
    pid = perf.run(*SCRIPT, "--fields=pid").stdout.split()[0]
    perf_map = Path(f"/tmp/perf-{pid}.map")
    try:
        perf.run("opimport", "--name=both", "perf.data")
        assert not {"first", "second"} & symbols(perf, "session:both").keys()  # They share an address.
        perf_map.write_text(perf_map.read_text().splitlines(keepends=True)[0])
        perf.run("opimport", "--name=one", "perf.data")
        assert symbols(perf, "session:one")["first"] > 50
        os.utime(perf_map, (0, 0))
        perf.run("opimport", "--name=stale", "perf.data")
        assert "may be another process's" in perf.report("-l", "session:stale").notices
    finally:
        perf_map.unlink()


def test_a_jitdump_names_its_code_once_perf_has_injected_it(perf, workloads):
    perf.run(*RECORD, CLOCK, "-k", "monotonic", workloads.build("toy_jit.c"), 20, "dump")
    perf.run("opimport", "--name=plain", "perf.data")
    assert "perf inject --jit" in perf.report("-l", "session:plain").notices
    perf.run(PERF, "inject", "--jit", "--force", "--input=perf.data", "--output=injected")
    perf.run("opimport", "injected")
    counts = symbols(perf)
    assert counts["first"] > counts["second"] > 10
