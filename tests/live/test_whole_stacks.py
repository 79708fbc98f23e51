"""Native code whose stacks are hard to follow: large frames, fibers, musl and assembly."""

import random

import pytest

from .support.exports import export
from .support.stacks import (TRUNCATED, assert_always_through, assert_nearly_all_whole, folded, record_stacks,
                             through, whole)

BARE = ("-O2", "-fomit-frame-pointer")
FRAMED = ("-O2", "-fno-omit-frame-pointer")
THREADS = pytest.mark.parametrize("thread, start", [((), "main"), (("thread",), "start_thread")],
                                  ids=["main", "thread"])


@pytest.mark.sanitized
@pytest.mark.root
@THREADS
def test_a_buffer_that_was_never_written(shell, workloads, unit, thread, start):
    stacks = record_stacks(shell, workloads.build("large_frames.c", *BARE), unit, "sparse", *thread)
    assert_always_through(stacks, start, "driver", "with_sparse_buffer", "leaf")


@pytest.mark.sanitized
@THREADS
@pytest.mark.parametrize("kind, function", [("sparse", "with_sparse_buffer"), ("huge", "with_huge_table")])
def test_frame_pointers_lead_past_the_copy(user, workloads, unit, thread, start, kind, function):
    stacks = record_stacks(user, workloads.build("large_frames.c", *FRAMED), 4 * unit, kind, *thread)
    assert through(stacks, "driver", function) == through(stacks, function) > 600
    assert through(whole(stacks), start, "driver", function) == through(whole(stacks), function)
    assert through(whole(stacks), function) > 0.97 * through(stacks, function)


def test_a_stale_frame_pointer_is_not_followed(recorder, workloads, unit):
    stacks = record_stacks(recorder, workloads.build("large_frames.c", *BARE), unit, "huge")
    assert through(stacks, TRUNCATED, "with_huge_table") == through(stacks, "with_huge_table") > 100


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["shared", "static"])
@pytest.mark.parametrize("thread", [(), ("thread",)], ids=["main", "thread"])
def test_musl(recorder, workloads, unit, flags, thread):
    program = workloads.build("large_frames.c", *FRAMED, *flags, compiler="musl-gcc")
    stacks = record_stacks(recorder, program, 4 * unit, "sparse", *thread)
    right = through(whole(stacks), "driver", "with_sparse_buffer", "leaf")
    assert right > 0.97 * through(stacks, "leaf") > 600
    assert through(whole(stacks), "main", "driver") == (0 if thread else through(whole(stacks), "driver"))


@pytest.mark.parametrize("build", [
    ("fibers.c", *BARE), ("fibers.c", *BARE, "-static"), ("fibers.c", *BARE, "-m32"),
    ("boost_fibers.cpp", *BARE, "-lboost_fiber", "-lboost_context")],
    ids=["ucontext", "static", "32-bit", "boost"])
def test_fibers(recorder, workloads, unit, build):
    stacks = record_stacks(recorder, workloads.build(*build), unit)
    assert_always_through(stacks, "main", "on_main")
    assert_always_through(stacks, "fiber_body", "on_fiber")
    assert not [stack for stack in stacks if {"main", "on_fiber"} <= set(stack)]


@pytest.mark.sanitized
def test_assembly_without_tables(recorder, workloads, unit):
    stacks = record_stacks(recorder, workloads.build("bare_assembly.c", *BARE), unit)
    for function in ("aligns_stack", "saves_stack_pointer", "long_body"):
        assert_always_through(stacks, "main", "driver", function)


@pytest.mark.root
def test_x264(shell):
    noise = random.Random(1).randbytes(1 << 20)
    frames = (noise[7 * frame:][:640 * 480 * 3 // 2] for frame in range(60))
    (shell.home / "in.yuv").write_bytes(b"".join(frames))
    stacks = record_stacks(shell, "--frequency=4000", "x264", "--preset=slow", "--input-res=640x480",
                           "--output=out.264", "in.yuv")
    assert stacks.total() > 1000
    assert_nearly_all_whole(stacks, 0.95)


def test_a_cold_part_belongs_to_its_own_function(recorder, workloads, unit):
    twin = workloads.build("throws.cpp", "-O2", "-DTWIN", "-r", "-nostdlib")
    stacks = record_stacks(recorder, workloads.build("throws.cpp", "-O2", twin), unit)
    assert not [stack for stack in stacks if ".cold" in "".join(stack)]
    totals = sorted(row["total_samples"] for row in recorder.report("--inclusive")["inclusive"]
                    if row["symbol"] == "check(int)")
    assert [total / stacks.total() for total in totals] == pytest.approx([0.25, 0.75], abs=0.08)


def test_every_report_says_when_many_stacks_are_cut(recorder, workloads, unit):
    program = workloads.build("recursion.c", *BARE)
    recorder.run("operf", "-g", "--stack-size=8k", program, unit, 300)
    for command in (["opreport"], ["opreport", "-l"], ["opreport", "--callgraph"],
                    ["opreport", "--inclusive"], ["opreport", "--format=folded"], ["opannotate", "--source"]):
        assert "raise --stack-size" in recorder.run(*command).stderr, command
    assert "raise --stack-size" in export(recorder, "html").read_text()

    recorder.run("operf", "-g", program, unit, 300)
    assert "cut-stacks" not in recorder.report().warnings()


def test_cut_stacks_are_judged_among_those_selected(recorder, workloads, basic, unit):
    recorder.run("operf", "-g", "--stack-size=8k", "sh", "-c",
                 f"{workloads.build('recursion.c', *BARE)} {unit / 4} 300; {basic} {unit}")
    assert "raise --stack-size" in recorder.run("opreport", "--callgraph", "comm:recursion").stderr
    assert "--stack-size" not in recorder.run("opreport", "--callgraph", "comm:basic").stderr
    assert whole(folded(recorder, "comm:basic")).total() > 600
