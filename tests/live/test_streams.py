"""operf --stream, and opimport at the other end."""

import hashlib
import os
import random
import select
import shutil
import signal
import time
from pathlib import Path

import pytest

from .support import blocks
from .support.blocks import IMAGE_PIECE, block
from .support.shell import finish, wait_until

IMPORTED = "--session-dir=imported"


def script(shell, text, status=0):
    return shell.run("/bin/bash", "-o", "pipefail", "-c", text, env={"PATH": f"{shell.bindir}:/usr/bin:/bin"},
                     status=status)


def import_bytes(shell, data, status=0):
    shutil.rmtree(shell.home / "imported", ignore_errors=True)
    (shell.home / "input").write_bytes(data)
    return script(shell, f"opimport {IMPORTED} - <input", status=status).stderr


@pytest.mark.sanitized
def test_a_piped_stream_has_names_and_stacks_without_the_target(user, basic, unit):
    program = Path(shutil.copy(basic, user.home))
    command = f"sh -c '{program} {unit}; echo its own output'"
    result = script(user, f"operf -g --stream=- {command} | opimport {IMPORTED} -")
    program.unlink()
    assert "its own output" in result.stderr
    assert sorted(path.name for path in user.home.iterdir()) == ["imported"]
    report = user.report(IMPORTED, "-l", program)
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    assert report.warnings() == {}
    assert f"operf: {user.report(IMPORTED)['samples']} samples taken" in result.stderr
    assert ";main;outer;hot75 " in user.run("opreport", IMPORTED, "--format=folded").stdout
    assert "The loop of hot75" in user.run("opannotate", IMPORTED, "--source").stdout


@pytest.mark.sanitized
def test_the_session_can_be_read_as_it_arrives_and_after_a_kill(recorder, basic):
    os.mkfifo(recorder.home / "pipe")
    with recorder.start("opimport", IMPORTED, "pipe") as importer, \
            recorder.start("operf", "--stream=pipe", basic, 100_000) as operf:
        wait_until(lambda: "hot75" in script(recorder, f"opreport {IMPORTED} -l; :").stdout, "names arrive")
        assert "cut-short" not in recorder.report(IMPORTED).warnings()
        assert "in use" in recorder.refusal("operf", IMPORTED, "/bin/true")
        os.killpg(operf.pid, signal.SIGKILL)
        assert "cut short" in finish(importer).stderr
    assert recorder.report(IMPORTED).warnings().keys() == {"cut-short"}


@pytest.mark.sanitized
def test_any_prefix_is_a_session(recorder, basic, scale):
    recorder.run("operf", "--stream=file", basic, 600)
    assert (recorder.home / "file").stat().st_mode & 0o777 == 0o600
    whole = (recorder.home / "file").read_bytes()
    ends = blocks.block_offsets(whole)
    draw = random.Random(1)
    cuts = {draw.choice(ends[1:-1]) + draw.choice([0, 1, 23, 30]) for _ in range(15 * scale)}
    cuts = {cut for cut in cuts if cut < len(whole)} | {ends[1], len(whole) - 1}  # The last block is short.
    totals = []
    for cut in sorted(cuts):
        assert "cut short" in import_bytes(recorder, whole[:cut])
        report = recorder.report(IMPORTED)
        assert "cut-short" in report.warnings() and "damaged" not in report.warnings()
        assert "all that it had yet to bring is missing" in report.warnings()["cut-short"]
        assert sum(warning["code"] == "cut-short" for warning in report["warnings"]) == 1
        totals.append(report["samples"])
    assert "warning" not in import_bytes(recorder, whole)
    assert totals == sorted(totals)
    assert totals[0] == 0 and totals[-1] == recorder.report(IMPORTED)["samples"] > 2000

    import_bytes(recorder, whole + whole)
    assert recorder.report(IMPORTED)["samples"] == 2 * totals[-1]

    start = next(offset for offset in ends if whole[offset + 4] == blocks.SAMPLES)
    assert f"damaged at offset {start}" in import_bytes(recorder, whole[:start + 30] + whole[start + 31:])
    report = recorder.report(IMPORTED)
    assert "damaged" in report.warnings() and 0 < report["samples"] < totals[-1]


@pytest.mark.sanitized
@pytest.mark.root
def test_a_kept_table_of_symbols_is_not_taken_for_a_stream(shell, workloads):
    shell.run("operf", "--stream=file", workloads.build("page_faults.c"), 200000)
    whole = (shell.home / "file").read_bytes()
    inner_header = whole.index(whole[:16], 16)
    assert "damaged" not in import_bytes(shell, whole[:inner_header + 100])
    assert "damaged" not in shell.report(IMPORTED).warnings()

    import_bytes(shell, whole)
    intact = shell.report(IMPORTED)
    spot = inner_header + 200
    assert "cut short" not in import_bytes(shell, whole[:spot] + bytes([whole[spot] ^ 1]) + whole[spot + 1:])
    report = shell.report(IMPORTED)
    assert "damaged" in report.warnings()
    assert (report["events"], len(report["recordings"])) == (intact["events"], 1)


@pytest.mark.sanitized
def test_a_reader_that_goes_away_does_the_command_no_harm(recorder, basic):
    command = f"sh -c '{basic} 400; echo finished'"
    result = script(recorder, f"operf --stream=- {command} | head -c 100 >/dev/null", status=1)
    assert "finished" in result.stderr and "Broken pipe" in result.stderr and "write-failed" in result.stderr


def test_a_reader_that_is_stuck_cannot_keep_operf_from_ending(recorder, basic):
    os.mkfifo(recorder.home / "pipe")
    with open(os.open(recorder.home / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb"), \
            recorder.start_waiting("operf", "--stream=pipe", basic, 100_000) as operf:
        print(file=operf.stdin, flush=True)
        with open(recorder.home / "pipe", "wb") as pipe:
            wait_until(lambda: not select.select([], [pipe], [], 0)[1], "the pipe is full")
        time.sleep(1.1)  # A window falls due, and cannot be written.

        def has_ended():
            operf.terminate()
            return operf.poll() is not None

        wait_until(has_ended, "it obeys SIGTERM")
        finish(operf, status=128 + signal.SIGTERM)


@pytest.mark.sanitized
@pytest.mark.root
def test_a_slow_reader_loses_nothing_in_lossless_mode(shell, cgroup, basic):
    operf = f"operf -g --frequency=4000 --on-overflow=block --stream=- {basic} 300"
    paused = f"grep -qs 1 {cgroup.folder}/*/cgroup.freeze"
    script(cgroup.enter(shell), f"{operf} | (until {paused}; do sleep 0.05; done; opimport {IMPORTED} -)")
    report = shell.report(IMPORTED, "-l")
    assert report["lost"] == 0 and report["samples"] > 3600
    assert report["accounting"]["pauses"] > 0


@pytest.mark.sanitized
def test_a_stream_cannot_write_outside_or_under_a_false_name(shell):
    content = b"not what its name says"
    true_hash, false_hash = hashlib.sha256(content).hexdigest(), "0" * 64
    paths = ["../../../escaped", "/tmp/../escaped", "..", "manifest", "journal.000001", "a\0/../../b"]
    data = blocks.file_header() + block(blocks.RECORDING, {2: "db1", 16: {1: "cpu-clock"}})
    for number, path in enumerate(paths, 1):
        data += block(blocks.TABLES, {1: {1: number, 2: 1, 3: path}, 2: {1: number, 2: path, 3: 1}})
        data += block(blocks.SAMPLES, {1: number, 5: 1, 6: 1, 7: blocks.varint(1)})
    for name in [*paths, false_hash, true_hash]:
        data += block(IMAGE_PIECE, {1: name, 3: len(content), 5: content})
    data += block(IMAGE_PIECE, {1: false_hash, 3: 1 << 60, 5: content})
    data += block(blocks.END, {2: {1: "../../../escaped", 2: 5}})
    assert "damaged" in import_bytes(shell, data)

    assert sorted(path.name for path in shell.home.iterdir()) == ["imported", "input"]
    folder = shell.home / "imported"
    files = {path for path in folder.rglob("*") if path.is_file()} - {folder / "lock"}
    assert {path.parent for path in files} == {folder / "images", folder / "samples/current"}
    assert [path.name for path in (folder / "images").iterdir()] == [true_hash]
    assert shell.report(IMPORTED)["samples"] == len(paths)


@pytest.mark.sanitized
@pytest.mark.parametrize("data, cause", [
    (b"", "ends before"),
    (blocks.file_header() + b"\xf0", "ends before"),
    (b"Welcome to db1\n" + blocks.file_header(), "not a stream"),
    (blocks.file_header(2), "format version 2"),
    (blocks.file_header() + block(99, {}), "unknown kind 99"),
])
def test_what_is_no_stream_makes_no_session(shell, data, cause):
    assert cause in import_bytes(shell, data, status=1)
    assert not (shell.home / "imported/samples/current").exists()


def test_neither_end_replaces_what_it_should_not(recorder):
    recorder.run("operf", "--stream=file", "/bin/true")
    before = (recorder.home / "file").read_bytes()
    recorder.run("operf", "--stream=file", "./no-such-program", status=127)
    assert (recorder.home / "file").read_bytes() == before
    recorder.run("opimport", IMPORTED, "file")
    assert "exists already" in recorder.refusal("opimport", IMPORTED, "file")
    recorder.run("opimport", IMPORTED, "--name=second", "file")
    assert "--append" in recorder.refusal("operf", "--stream=file", "--append", "/bin/true")
    assert "2>&1" in script(recorder, "operf --stream=- true 2>&1 | cat", status=1).stdout


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1:]


def test_a_program_is_not_taken_for_the_streams_file(recorder):
    (recorder.home / "script").write_text("#!/bin/sh\n")
    for program in (Path(shutil.copy("/bin/true", recorder.home)), recorder.home / "script"):
        program.chmod(0o777)
        before = program.read_bytes()
        assert "is a program" in recorder.refusal("operf", "--stream", program, "true")
        assert program.read_bytes() == before and program.stat().st_mode & 0o777 == 0o777


def test_opimport_says_what_is_wrong_with_its_source(shell):
    (shell.home / "run.gz").write_bytes(b"\x1f\x8b")
    assert shell.refusal("opimport", "run.gz").startswith("opimport: run.gz is not a stream")
    assert "cannot read absent: No such file" in shell.refusal("opimport", "absent")
    assert "give - as the source" in shell.refusal("opimport", IMPORTED)


@pytest.mark.sanitized
def test_damage_never_gives_one_recording_the_names_of_another(recorder, basic, workloads):
    recorder.run("operf", "--stream=first", basic, 50)
    recorder.run("operf", "--stream=second", workloads.build("two_speeds.c"))
    first, second = ((recorder.home / name).read_bytes() for name in ("first", "second"))

    def samples_of_first():
        return {row["symbol"]: row["samples"] for row in recorder.report(IMPORTED, "-l").rows
                if row["image"] == str(basic) and row["event"] == event}

    import_bytes(recorder, first)
    event = recorder.report(IMPORTED)["events"][0]["name"]
    expected = samples_of_first()
    assert "hot75" in expected
    for damaged in (flipped(second, 50), flipped(flipped(second, 50), 0)):
        assert "damaged at offset" in import_bytes(recorder, first[:-3] + damaged)
        assert samples_of_first() == expected

    assert "damaged at offset" in import_bytes(recorder, first[:-300] + bytes(300))
    assert "damaged at offset 16" in import_bytes(recorder, flipped(first, 50))
    assert "hot75" in recorder.report(IMPORTED, "-l").values("symbol")


@pytest.mark.sanitized
def test_ctrl_c_on_the_whole_pipeline_loses_nothing(recorder, basic):
    pipeline = f"trap : INT; operf --stream=- {basic} 100000 | opimport {IMPORTED} -"
    with recorder.start("/bin/bash", "-c", pipeline, env={"PATH": str(recorder.bindir)}) as process:
        wait_until(lambda: "hot75" in script(recorder, f"opreport {IMPORTED} -l; :").stdout, "names arrive")
        os.killpg(process.pid, signal.SIGINT)
        said = finish(process).stderr
    report = recorder.report(IMPORTED)
    assert f"operf: {report['samples']} samples taken" in said and report.warnings() == {}


def test_with_no_command_operf_ends_when_its_reader_does(recorder, basic):
    with recorder.start(basic, 100_000) as target:
        result = script(recorder, f"operf --stream=- --pid {target.pid} | head -c 100 >/dev/null", status=1)
    assert "Broken pipe" in result.stderr and "--frequency" not in result.stderr
