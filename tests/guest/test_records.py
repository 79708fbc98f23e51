"""What the module writes to its rings, as a client of /dev/opkin sees it."""

import collections
import itertools
import statistics
import struct
import subprocess
import zlib

import pytest

from live.support.report import weight_of

from .support.device import (COMMAND_LINES, CPU_CLOCK, KERNEL, KERNEL_STACK, MILLISECOND, PAGE_FAULTS,
                             RARE_EVENT, REDRAW, USER, USER_STACK, counter, hpet)
from .support.machine import on_one_cpu

CLONE, VFORK, CLONE3 = 56, 58, 435
TASK_RECORDS = ("clone", "fork", "vfork", "exec", "exit")
CLOCKS = {"hpet": hpet, "timer": lambda period, flags: counter(CPU_CLOCK, period, flags)}


def test_fork_and_vfork_have_their_creator_flags_and_system_call(device, programs):
    capture = device.record([RARE_EVENT], programs.spawn_kinds, 0)
    children = capture.select(*TASK_RECORDS, creator=capture["pid"])
    assert [(child["type"], child["clone_flags"], child["system_call"]) for child in children] == [
        ("fork", 0x1200000, CLONE), ("vfork", 0x4100, VFORK), ("vfork", 0x4100, CLONE3)]


def test_exec_from_a_thread_has_its_old_tid_and_the_command_line(device, programs):
    capture = device.record([RARE_EVENT, f"flags={COMMAND_LINES}"],
                            programs.exec_from_thread, "/bin/true", "a b")
    pid, tid = capture["pid"], int(capture.output)
    (thread,) = capture.select("clone", pid=pid)
    assert (thread["tid"], thread["creator"], thread["clone_flags"]) == (tid, pid, 0x3d0f00)
    first, second = capture.select("exec", pid=pid)
    assert (first["old_tid"], second["old_tid"]) == (pid, tid)
    assert (second["comm"], second["arguments"]) == ("true", "/bin/true\0a b\0")


def test_command_lines_are_left_out_unless_asked_for(device):
    assert [record["arguments"] for record in device.record([RARE_EVENT], "true").select("exec")] == [""]


@on_one_cpu
def test_nmis_among_task_records_damage_and_lose_none(device, programs, scale):
    """The ring wraps, and the reader has only the module to wake it."""
    count = 400 * scale
    capture = device.in_pid_namespace().record([hpet(MILLISECOND // 2)], programs.forks, count)
    children = range(3, 3 + count)
    assert [task["tid"] for task in capture.select("fork", creator=2)] == list(children)
    assert [(task["tid"], task["wait_status"]) for task in capture.select("exit")] == [
        *((tid, (tid - 3) % 256 << 8) for tid in children), (2, 0)]
    assert 56 * len(capture.select("sample")) + (64 + 40) * count > 65536  # In bytes.
    assert (capture["dropped_samples"], capture["dropped_task_records"]) == (0, 0)


@pytest.mark.parametrize("forks, fit", [(20, True), (200, False)])
def test_a_stalled_reader_loses_samples_before_task_records_and_all_are_counted(device, programs, forks, fit):
    capture = device.through("taskset", "1").in_pid_namespace().record(
        [counter(PAGE_FAULTS, 1), "stall"],
        "sh", "-c", f"{programs.page_faults} 2000; {programs.forks} {forks}; :")
    assert capture["dropped_samples"] > 1000
    assert len(capture.select("sample")) + capture["dropped_samples"] == capture["first_event_count"]
    # The shell and its two commands are each made, exec and exit.
    assert len(capture.select(*TASK_RECORDS)) + capture["dropped_task_records"] == 3 * 3 + 2 * forks
    assert (capture["dropped_task_records"] == 0) == fit


@on_one_cpu
@pytest.mark.parametrize("source", CLOCKS)
def test_periods_are_redrawn_and_weights_match_them(device, programs, source):
    # While the host is busy, most interrupts can come late. Wrong weights would be wrong every time.
    for _ in range(10):
        capture = device.record([CLOCKS[source](MILLISECOND, KERNEL | USER | REDRAW)], programs.basic, 300)
        samples = capture.select("sample", tid=capture["pid"])
        typical_gap = statistics.median((after["time"] - before["time"]) / after["weight"]
                                        for before, after in itertools.pairwise(samples))
        if typical_gap < 1.1:
            break
    assert typical_gap == pytest.approx(1, rel=0.1)
    assert weight_of(samples) < 1.02 * (samples[-1]["time"] - samples[0]["time"])
    weights = collections.Counter(sample["weight"] for sample in samples)
    periods = [weight for weight, count in weights.items() if count > 20]
    assert len(periods) >= 3 and periods == pytest.approx([MILLISECOND] * len(periods), rel=0.045)


@on_one_cpu
@pytest.mark.parametrize("flag, mode", [(USER, 0), (KERNEL, 1)], ids=["user", "kernel"])
def test_the_hpet_can_keep_to_one_mode(device, helper, programs, flag, mode):
    capture = device.record([hpet(10 * MILLISECOND, flag), f"flags={KERNEL_STACK}"], programs.known_state)
    assert {sample["mode"] for sample in capture.select("sample")} == {mode}


def helper_function_at(guest, installation):
    """Gives a function that names an address in the helper module, from the linker's own table."""
    base = int(guest.read("/sys/module/helper/sections/.text"), 16)
    table = subprocess.check_output(["objdump", "--syms", "--section=.text", installation.helper], text=True)
    rows = [line.split() for line in table.splitlines() if " F " in line]
    spans = {name: (base + int(offset, 16), int(size, 16)) for offset, *_, size, name in rows}
    return lambda address: next(
        (name for name, (start, size) in spans.items() if start <= address < start + size), None)


@on_one_cpu
@pytest.mark.parametrize("source", CLOCKS)
def test_stacks_and_registers(guest, device, helper, installation, programs, source):
    settings = [CLOCKS[source](7 * MILLISECOND, KERNEL | USER), f"flags={KERNEL_STACK | USER_STACK}",
                "stack_size=16384", f"ring_size={4 << 20}"]
    capture = device.record(settings, programs.known_state)
    stack_pointer, after_system_call, user_loop = (int(word, 16) for word in capture.output.split())
    name_of = helper_function_at(guest, installation)
    samples = capture.select("sample", tid=capture["pid"])
    in_user = [sample for sample in samples if sample["address"] == user_loop]
    in_kernel = [sample for sample in samples if (name_of(sample["address"]) or "").startswith("spin_with_")]
    assert len(in_user) > 20 and len(in_kernel) > 20

    for sample in in_user:
        assert (sample["mode"], sample["kernel_stack"]) == (0, [])
        assert_user_state(sample, stack_pointer, user_loop, set(range(16)) - {7})
    for sample in in_kernel:
        assert (sample["mode"], sample["flags"]) == (1, 0)
        callers = [name_of(address - 1) for address in sample["kernel_stack"]]
        assert callers[:4] == ["spin_inner", "spin_outer", "on_write", None]
        assert_user_state(sample, stack_pointer, after_system_call, {3, 6, 8, 9, 10, 12, 13, 14, 15})


def assert_user_state(sample, stack_pointer, address, known_registers):
    expected = {7: stack_pointer, 16: address, **{number: 1000 + number for number in known_registers}}
    assert {number: sample["registers"][number] for number in expected} == expected
    stack = struct.pack("<1280Q", *range(1280))
    assert (sample["stack_size"], sample["stack_checksum"]) == (len(stack), zlib.adler32(stack))
    assert sample["abi"] == 2
