"""What the commands make of input at and beyond the limits in doc/security.md."""

import os
import re

import pytest

from .support import blocks, forged
from .support.oprofile import MadeSession


@pytest.fixture
def session(shell):
    return forged.ForgedSession(shell.home)


@pytest.mark.sanitized
def test_a_small_file_that_expands_without_bound_is_refused(shell, session):
    session.add_row(3)
    # Every 12 of these bytes start a task, so each block has a million.
    bomb = forged.in_zstd(b"\x0a" * (12 << 20))
    offsets = [session.add(blocks.JOURNAL, bomb, compressed=True) for _ in range(50)]
    assert f"journal.000001 is refused at offset {offsets[0]}" in shell.refusal("opreport")


@pytest.mark.sanitized
def test_frames_that_expand_without_bound_are_refused(shell, session):
    session.add_row(3)
    bomb = forged.in_zstd(blocks.message({4: dict.fromkeys(range(1, 5), b"\1" * (1 << 20))}))
    offsets = [session.add(blocks.TABLES, bomb, compressed=True) for _ in range(3)]
    assert f"tables.000001 is refused at offset {offsets[1]}" in shell.refusal("opreport")


@pytest.mark.sanitized
def test_a_stream_that_expands_without_bound_is_refused(shell, session):
    session.add(blocks.WARNING, forged.in_zstd(b"\x0a" * (12 << 20)), compressed=True)
    message = shell.refusal("opimport", "--session-dir=imported", session.folder / "manifest")
    assert "is refused at offset" in message


@pytest.mark.sanitized
@pytest.mark.parametrize("samples, weight", [(2**62, 1), (1, 2**62)])
def test_counts_that_would_wrap_are_refused(shell, session, samples, weight):
    session.add_row(samples, weight=weight)
    report = shell.report()
    assert (report["samples"], report.rows[0]["weight"]) == (samples, 2**62)
    for _ in range(3):
        session.add_row(samples, weight=weight)
    assert "63 bits" in shell.refusal("opreport")


@pytest.mark.sanitized
def test_a_flood_of_warnings_is_cut_short(shell, session):
    session.add_row(3)
    for number in range(1200):
        session.add(blocks.WARNING, blocks.message({1: b"odd", 2: b"number %d" % number}))
    codes = [warning["code"] for warning in shell.report()["warnings"]]
    assert codes == ["odd"] * 1000 + ["more-warnings"]


@pytest.mark.parametrize("option, whole_stack", [
    ("--call-tree", r" x 30001\n"), ("--format=folded", r"\Ash(;[^;]+){30001} 3\n\Z"),
    ("--format=html", r'"frame":\[0,1(,2){30001}]'), ("--format=speedscope", r"\[\[0(,1){30001}]]"),
], ids=["call-tree", "folded", "html", "speedscope"])
def test_a_stack_of_any_depth_needs_little_stack_of_ours(shell, session, option, whole_stack):
    session.add_stack(30000)
    session.add_row(3, stack=30000)
    output = shell.through("prlimit", "--stack=524288").run("opreport", option).stdout
    assert re.search(whole_stack, output)


@pytest.mark.sanitized
def test_a_frame_of_generated_code_that_calls_itself_counts_as_damage(shell, session):
    session.add(blocks.TABLES, blocks.message({
        1: blocks.message({1: 1, 2: 4, 7: 1}),
        4: forged.frames([(1, 1, 1, 20)]),
        6: blocks.message({1: 1, 3: 99, 4: b"jitted"})}))
    session.add_row(3, stack=1)
    assert shell.run("opreport", "--format=folded").stdout == "sh;[truncated];jitted 3\n"
    assert "lost-entries" in shell.report("--callgraph").warnings()


@pytest.mark.sanitized
def test_a_specification_of_too_many_items_is_refused(shell, session):
    session.add_row(3)
    assert shell.report("tid:" + ",".join(["7"] * 10000))["samples"] == 3
    assert "10000" in shell.refusal("opreport", "tid:" + ",".join(["7"] * 10001))
    assert "64 KiB" in shell.refusal("opreport", "*" * 65537)


@pytest.mark.sanitized
def test_oprofile_files_beyond_the_limits_are_named_and_left_out(shell):
    made = MadeSession(shell.home / "oprofile_data")
    for count in range(1000, 1257):
        made.add("/a", [(16, 1)], leaf=f"CYCLES.{count}.0.all.all.all", time=1)
    os.truncate(made.add("/b", [(16, 1)], time=1), (1 << 30) + 1)
    report = shell.report()
    assert report["samples"] == 256
    assert "CYCLES.1256.0.all.all.all is left out, as at most 256 events" in report.notices
    assert "CYCLES.1000.0.all.all.all is too large" in report.notices
