"""opimport of made-up recordings: those of other CPUs, of older and newer perfs, and damaged ones."""

import collections
import os
import subprocess

import pytest

from .support import perf_data as perf
from .support.perf_data import PerfData, words
from .support.stacks import TRUNCATED, folded

pytestmark = pytest.mark.sanitized

TEXT = 0xffffffff81000000
BASE = 0x400000


def with_program(*events, **options):
    """Process 10 is running /bin/one, at 0x1000."""
    data = PerfData(*events, **options)
    data.comm(0, 10, "one")
    data.mmap(0, 10, 0x1000, 0x1000, "/bin/one")
    return data


def imported(shell, content, *options):
    (shell.home / "perf.data").write_bytes(content if isinstance(content, bytes) else content.as_file())
    return shell.run("opimport", *options, "perf.data").stderr


def refusal(shell, content, *options):
    (shell.home / "perf.data").write_bytes(content)
    message = shell.refusal("opimport", *options, "perf.data")
    assert not list(shell.home.glob("oprofile_data/samples/*"))
    return message


def samples(shell, *arguments):
    counts = collections.Counter()
    for row in shell.report("--group-by=thread", *arguments).rows:
        counts[row["tid"], row["image"]] += row["samples"]
    return counts


def address_of(program, symbol):
    lines = subprocess.check_output(["nm", program], text=True).splitlines()
    (address,) = [int(line.split()[0], 16) for line in lines if line.endswith(f" {symbol}")]
    return address


@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "aligned"])
def test_each_form_has_the_same_events_and_weights(shell, form):
    data = with_program(perf.DUMMY, (0, 4 << 32), (0, 7 << 32), fields=perf.USUAL | perf.IDENTIFIER)
    data.name_events("dummy:u", "cpu_core/cycles/", "cpu_atom/cycles/")
    for number in range(1, 31):
        data.sample(number, 10, 0x1800, event=1 + number % 2, period=number)
    if form in ("compressed", "aligned"):
        data.records = perf.compressed(perf.zstd_frame(data.records), 101, form == "aligned")
    imported(shell, data.as_pipe() if form == "pipe" else data.as_file())
    report = shell.report()
    assert [(event["name"], event["samples"], event["weight"]) for event in report["events"]] == [
        ("cpu_core/cycles/", 15, 240), ("cpu_atom/cycles/", 15, 225)]
    assert {event["unit"] for event in report["events"]} == {"cycles"}
    assert report.values("image") == {"/bin/one"}
    assert report["driver"] == "perf.data" and report["accounting"]["explained_percent"] is None


def test_records_count_in_the_order_of_their_times_and_then_of_the_file(shell):
    data = with_program()
    for _ in range(10_000):  # One CPU's ring, which is far longer than a chunk.
        data.sample(300, 11, 0x1800)
    data.sample(100, 10, 0x1800)
    data.mmap(100, 10, 0x1000, 0x1000, "/bin/two")
    data.sample(100, 10, 0x1800)
    data.fork(200, 10, 11)
    data.mmap(250, 10, 0x1000, 0x1000, "/bin/three")
    data.exit(300, 11)
    data.sample(300, 11, 0x1800)
    data.sample(5 * 10**9, 10, 0x1800)
    imported(shell, data)
    assert samples(shell) == {(10, "/bin/one"): 1, (10, "/bin/two"): 1, (10, "/bin/three"): 1,
                              (11, "/bin/two"): 10_001}
    assert shell.report()["elapsed_ns"] == pytest.approx(5e9, abs=200)


def test_the_threads_of_an_unannounced_process_share_its_mappings(shell):
    data = PerfData()
    data.sample(1, 20, 0x1800, tid=21)
    data.mmap(2, 20, 0x1000, 0x1000, "/bin/late")
    data.sample(3, 20, 0x1800, tid=21)
    imported(shell, data)
    assert samples(shell, "comm::21") == {(21, "[unknown]"): 1, (21, "/bin/late"): 1}


def test_an_old_recording_has_no_times_and_marks_no_exec(shell):
    data = with_program(fields=perf.IP | perf.TID, flags=0, size=64)
    data.sample(0, 10, 0x1800)
    data.comm(0, 10, "renamed")
    data.mmap(0, 10, 0x5000, 0x1000, "/lib/plugin.so")
    data.sample(0, 10, 0x1800)
    data.comm(0, 10, "two")
    data.mmap(0, 10, 0x2000, 0x1000, "/bin/two")
    data.mmap(0, 10, 0x3000, 0x1000, "/lib/ld-2.15.so")
    data.sample(0, 10, 0x2800)
    assert "the samples' times" in imported(shell, data.as_pipe())
    assert [samples(shell, f"comm:{name}") for name in ("one", "renamed", "two")] == [
        {(10, "/bin/one"): 1}, {(10, "/bin/one"): 1}, {(10, "/bin/two"): 1}]
    assert shell.report("/bin/two")["samples"] == 1
    assert [(event["name"], event["weight"]) for event in shell.report()["events"]] == [("cycles", 3000)]


def test_a_leader_samples_each_event_of_its_group_that_has_advanced(shell):
    data = with_program(perf.CYCLES, perf.INSTRUCTIONS, fields=perf.USUAL | perf.READ,
                        read_format=perf.READS_GROUP | perf.READS_ID | perf.READS_LOST | 3)
    for time, (cycles, instructions) in enumerate([(50, 7), (120, 7), (200, 30)], 1):
        data.sample(time, 10, 0x1800, counters=[2, 9, 9, cycles, 100, 0, instructions, 101, 0])
    imported(shell, data)
    assert [(event["name"], event["samples"], event["weight"]) for event in shell.report()["events"]] == [
        ("cycles", 3, 200), ("instructions", 2, 30)]


def test_losses_and_throttling_are_counted_once(shell):
    data = with_program(perf.CPU_CLOCK, period=100_000, read_format=perf.READS_LOST)
    data.sample(1, 10, 0x1800)
    data.add(2, words(100, 5), 2)
    data.add(13, words(3), 3)
    data.add(13, words(1000), 3, misc=1 << 15)  # A filter's, which are no loss.
    data.add(5, words(10**6, 100, 7), 10**6)
    data.add(6, words(3 * 10**6, 100, 7), 3 * 10**6)
    data.sample(4 * 10**6, 10, 0x1800)
    data.add(13, words(9), 0)  # The total, which has the first five too.
    assert "(12 were lost)" in imported(shell, data)
    report = shell.report()
    assert report["accounting"]["reasons"] == {"lost.ring-full": 9, "lost.in-kernel": 3,
                                               "throttled.rate-limit": 21}
    assert {"lost-samples", "throttled"} <= report.warnings().keys()
    assert samples(shell) == {(10, "/bin/one"): 2}
    assert "the share that the samples explain is unknown" in shell.run("opreport", "--stats").stdout


def test_a_throttled_counter_would_have_kept_its_pace_and_has_no_coverage(shell):
    data = with_program()
    data.sample(10**6, 10, 0x1800)
    data.add(5, words(0, 100, 7), 10**6 + 10_000, (10, 10))
    data.add(6, words(0, 100, 7), 2 * 10**6 + 10_000, (10, 10))
    assert "about 1.0 ms in all" in imported(shell, data)
    assert shell.report()["accounting"]["throttled"] == 101
    assert "covered" not in shell.run("opreport", "--stats").stdout


def test_the_kernel_is_named_by_its_cached_kallsyms_wherever_it_was_moved(shell):
    cache = shell.home / ".debug/.build-id/6b" / ("6b" * 19)
    cache.mkdir(parents=True)
    (cache / "kallsyms").write_text("".join(f"{TEXT + offset:x} T {name}\n" for offset, name in [
        (0, "_text"), (0x100, "first"), (0x200, "second"), (0x300, "_etext")]))
    moved = TEXT + 0x1000000
    data = with_program()
    data.build_id("[kernel.kallsyms]", b"k" * 20, perf.KERNEL)
    data.mmap(0, -1, moved, 0x300, "[kernel.kallsyms]_text", moved, perf.KERNEL)
    data.mmap(0, -1, moved + 0x1000, 0x1000, "/lib/modules/snd-hda.ko.xz", mode=perf.KERNEL)
    data.sample(1, 10, moved + 0x210, mode=perf.KERNEL)
    data.sample(2, 10, moved + 0x1010, mode=perf.KERNEL)
    for time, flags in [(3, 0), (5, 1)]:
        data.add(17, words(moved + 0x3000) + perf.pair(64, 1 | flags << 16) + perf.text("bpf_prog_1_f"), time)
        data.sample(time + 1, 10, moved + 0x3010, mode=perf.KERNEL)
    data.sample(7, 0, moved + 0x110, mode=perf.KERNEL)
    for mode in (perf.HYPERVISOR, perf.GUEST_KERNEL, perf.GUEST_USER):
        data.sample(8, 10, moved + 0x210 if mode != perf.GUEST_USER else 0x1800, mode=mode)
    imported(shell, data)
    assert samples(shell) == {(10, "kallsyms"): 1, (0, "kallsyms"): 1, (10, "[snd_hda]"): 1,
                              (10, "bpf_prog_1_f"): 1, (10, "[unknown]"): 4}
    report = shell.report("-l", "lib-image:kallsyms", "--separate=kernel")
    assert report.samples_by("symbol") == {"first": 1, "second": 1}
    assert report["accounting"]["reasons"] == {"unattributed.guest": 3, "unattributed.kernel-code": 1}
    assert shell.report("comm:swapper")["samples"] == 1

    (cache / "kallsyms").unlink()
    imported(shell, data, "--name=bare")
    report = shell.report("-l", "session:bare")
    assert not {"first", "second"} & report.values("symbol")
    assert "6b" * 20 in report.notices


def test_what_is_left_out_is_named_and_hides_no_sample(shell):
    data = with_program(fields=perf.USUAL | perf.CPU | perf.RAW | perf.BRANCH_STACK | perf.CGROUP)
    data.add(19, words(5) + perf.text("/jobs"), 0)
    rest = perf.pair(4, 0) + words(1, 0x1100, 0x1200, 0) + words(5)
    data.sample(1, 10, 0x1800, cpu=3, rest=rest)
    data.records += perf.record(71, words(200_000, 0, 0, 0, 0)) + bytes(200_000)
    data.records += perf.record(66, perf.pair(16, 0)) + bytes(16) + perf.record(120, bytes(8))
    data.sample(2, 77, 0x1800, cpu=1, rest=rest)
    notices = imported(shell, data, "--separate-cpu")
    assert all(name in notices for name in ("branch stacks", "Intel PT", "raw data"))
    assert samples(shell) == {(10, "/bin/one"): 1, (77, "[unknown]"): 1}
    assert samples(shell, "cpu:3", "cgroup:/jobs") == {(10, "/bin/one"): 1}
    assert "not-imported" in shell.report().warnings()


def mapped(program, **options):
    """Process 10 has the whole file at BASE. Its addresses are its offsets."""
    data = PerfData(**options)
    data.comm(0, 10, "program")
    data.mmap(0, 10, BASE, 0x100000, program)
    data.build_id(program, perf.build_id_of(program))
    return data


def test_a_chain_shows_where_it_skipped_a_caller_and_where_it_broke(shell, workloads):
    program = workloads.build("basic.c", "-fno-omit-frame-pointer", "-g0")
    hot, outer, main = (BASE + address_of(program, name) for name in ("hot75", "outer", "main"))
    data = mapped(program, fields=perf.USUAL | perf.CALLCHAIN)
    data.mmap(0, 10, 0x1000, 0x1000, "/nowhere/libc.so.6")
    callers = [outer + 24, main + 24, 0x1800]
    data.sample(1, 10, hot + 32, chain=[perf.IN_USER, hot + 32, *callers, 1])
    data.sample(2, 10, hot, chain=[perf.IN_USER, hot, *callers[1:]])  # It has yet to make its frame.
    data.sample(3, 10, hot + 32, chain=[perf.IN_USER, hot + 32, outer + 24, 99, main + 24])
    data.sample(4, 10, TEXT, mode=perf.KERNEL, chain=[perf.IN_KERNEL, TEXT, perf.DEFERRED, 55])
    data.add(22, words(55, 3, outer + 24, *callers[1:]), 5, (10, 10))
    imported(shell, data.as_pipe())
    start = ("program", "[unknown]", "main")
    assert folded(shell) == {(*start, "outer", "hot75"): 1, (*start, "[unknown]", "hot75"): 1,
                             ("program", TRUNCATED, "outer", "hot75"): 1, (*start, "outer", "[unknown]"): 1}


def test_an_arm64_stack_is_unwound_on_any_machine(shell):
    (shell.home / "calls.s").write_text("""
        .macro function name
        .type \\name, %function; \\name: .cfi_startproc
        .endm
        .macro finish name
        .cfi_endproc; .size \\name, . - \\name
        .endm
        .globl _start
        function _start; .cfi_undefined x30; bl middle; nop; finish _start
        function middle; str x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16
            bl leaf; nop; finish middle
        function leaf; nop; ret; finish leaf
    """)
    program = shell.home / "calls"
    subprocess.run(["clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-static-pie",
                    "-Wl,--build-id,--no-rosegment", "-o", program, shell.home / "calls.s"], check=True)
    start, middle, leaf = (BASE + address_of(program, name) for name in ("_start", "middle", "leaf"))
    data = mapped(program, fields=perf.USUAL | perf.REGS_USER | perf.STACK_USER, registers=2**33 - 1)
    data.features[perf.ARCHITECTURE] = perf.header_string("aarch64")
    data.sample(1, 10, leaf, rest=words(2, *[0] * 30, middle + 8, 0x7000, leaf) + words(16, start + 4, 0, 16))
    imported(shell, data)
    assert folded(shell) == {("program", "_start", "middle", "leaf"): 1}


def test_a_path_alone_names_nothing(shell, workloads):
    program = workloads.build("basic.c")
    hot = BASE + address_of(program, "hot75")

    def names(name, *options, build_id=None, inodes=(1,)):
        data = PerfData()
        for pid, inode in enumerate(inodes, 10):
            data.mmap(pid, pid, BASE, 0x100000, program, inode=inode)
            data.sample(pid, pid, hot)
        if build_id:
            data.build_id(program, build_id)
        imported(shell, data, f"--name={name}", *options)
        report = shell.report("-l", f"session:{name}")
        return report.samples_by("symbol").get("hot75", 0), report.warnings().keys()

    assert names("right", build_id=perf.build_id_of(program)) == (1, set())
    assert names("wrong", "--trust-binaries", build_id=b"x" * 20) == (0, {"no-names"})
    assert names("none") == (0, {"no-names"})
    assert names("trusted", "--trust-binaries") == (1, {"trusted-binary"})
    assert names("replaced", build_id=perf.build_id_of(program), inodes=(1, 2)) == (1, {"no-names"})


@pytest.mark.parametrize("harm, code", [("cut", "cut-short"), ("unfinished", "cut-short"),
                                        ("empty record", "damaged"), ("stray byte", "cut-short"),
                                        ("bad zstd", "damaged")])
def test_what_comes_before_the_harm_is_imported(shell, harm, code):
    data = with_program()
    for time in range(1, 6):
        data.sample(time, 10, 0x1800)
    sixth = PerfData()
    sixth.sample(6, 10, 0x1800)
    file, pipe = data.as_file(), data.as_pipe()
    content = {"cut": file[:48] + words(2**20) + file[56:] + sixth.records[:-9],
               "unfinished": file[:48] + words(0) + file[56:],
               "empty record": pipe + perf.pair(9, 0) + sixth.records,
               "stray byte": pipe + b"\n",
               "bad zstd": pipe + perf.record(81, b"not zstd") + sixth.records}[harm]
    assert "warning: perf.data " in imported(shell, content)
    report = shell.report()
    assert report["samples"] == 5 and code in report.warnings()


def test_a_sample_that_cannot_be_read_is_counted_as_lost(shell):
    data = with_program(perf.CYCLES, perf.INSTRUCTIONS)
    data.sample(1, 10, 0x1800)
    data.sample(2, 10, 0x1800, event=5)
    data.records += perf.record(9, words(0x1800, 10, 3, 100), perf.USER)
    assert "2 records of perf.data are malformed" in imported(shell, data)
    assert shell.report()["accounting"]["reasons"] == {"lost.damaged": 2}


def test_what_cannot_be_imported_is_refused_with_its_cure(shell):
    data = with_program()
    assert "has no samples" in refusal(shell, data.as_file())
    assert "big-endian" in refusal(shell, b"2ELIFREP" + data.as_file()[8:])
    assert "in its header" in refusal(shell, data.as_file()[:60])
    assert "list of events" in refusal(shell, data.as_file()[:150])
    assert "perf inject --itrace" in refusal(shell, data.as_pipe() + perf.record(71, bytes(40)))
    data.sample(1, 10, 0x1800)
    assert "--sample-cpu" in refusal(shell, data.as_file(), "--separate-cpu")
    data.sample(2, 10, 0x1800, period=2**63)
    assert "add up to" in refusal(shell, data.as_file())


def test_a_small_file_cannot_ask_for_much(shell):
    # Each record of 64 kB is a stored block for its header, and a block that repeats a zero.
    head = perf.record(120, bytes(65520))[:8]
    blocks = (8 << 3).to_bytes(3, "little") + head + (65520 << 3 | 2).to_bytes(3, "little") + b"\0"
    stream = perf.zstd_frame(b"") + blocks * 20_000
    assert "expands to over" in refusal(shell, with_program().as_pipe() + perf.compressed(stream, 60_000))


def test_forks_cannot_multiply_mappings_without_end(shell):
    data = PerfData()
    data.sample(1, 10, 0x1800)
    for number in range(6000):
        data.mmap(2, 10, 0x1000 * number, 0x800, "/a")
    for child in range(11, 6000):
        data.fork(3, 10, child)
    assert "MiB of memory to import" in refusal(shell, data.as_file())


def test_nothing_is_replaced(shell):
    data = with_program()
    data.sample(1, 10, 0x1800)
    imported(shell, data)
    data.sample(2, 10, 0x1800)
    (shell.home / "perf.data").write_bytes(data.as_file())
    assert "exists already" in shell.refusal("opimport", "perf.data")
    assert shell.report()["samples"] == 1
    assert os.listdir(shell.home / "oprofile_data/samples") == ["current"]
