"""Reports of sessions that are cut, changed or removed. tests/unit has the same at every offset."""

import fcntl
import gzip
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from .support.blocks import block_offsets, file_header, varint
from .support.shell import finish, open_files, wait_until
from .support.stored import StoredRecording, at


def three_windows(folder, number=1):
    recording = StoredRecording(folder, at(f"2020-06-15 0{number}:00:00"), number)
    task = recording.task("demo", 7)
    for samples in (1, 20, 300):
        recording.window(1, {"code": samples}, task)
    return recording


@pytest.mark.sanitized
def test_a_session_without_its_manifest_keeps_its_samples(shell, current):
    three_windows(current).finish()
    (current / "manifest").unlink()
    for words in ([], ["time:2020-06-15Z"], ["--session-dir", current]):
        report = shell.report("--group-by=process", *words)
        assert [(row["event"], row["comm"], row["samples"]) for row in report.rows] == [
            ("unknown-1", "demo", 321)]
        assert "current/manifest is missing" in report.warnings()["missing-file"]
    for option in ("-l", "--stats", "--tree", "-X", "--format=html", "--format=svg"):
        assert re.search(r"\b321\b", shell.run("opreport", option).stdout), option
    shell.run("opreport", "--format=pprof", "-o", "out")
    assert varint(321) in gzip.decompress((shell.home / "out").read_bytes())
    shell.run("oparchive", "-o", "copy")
    report = shell.report("archive:copy")
    assert (report["samples"], report.warnings().keys()) == (321, {"missing-file"})


@pytest.mark.sanitized
def test_a_whole_block_that_is_gone_is_counted(shell, current):
    three_windows(current)
    data = (current / "code.samples").read_bytes()
    offsets = block_offsets(data)
    (current / "code.samples").write_bytes(data[:offsets[1]] + data[offsets[2]:])
    shell.run("oparchive", "-o", "copy")
    for words in ([], ["archive:copy"]):
        report = shell.report(*words)
        assert [report["accounting"][key] for key in ("stored", "missing", "taken")] == [301, 20, 321]
        assert report.warnings()["missing-samples"].startswith("20 samples")
    assert "missing-samples" not in shell.report("time:01:00:02Z").warnings()


@pytest.mark.sanitized
def test_a_file_that_is_there_twice_is_noticed(shell, current):
    three_windows(current).finish()
    shutil.copy(current / "code.samples", current / "copy of code.samples")
    assert "321 samples more" in shell.report().warnings()["damaged"]


@pytest.mark.sanitized
def test_rows_whose_windows_are_gone_can_still_be_chosen_by_time(shell, current):
    three_windows(current).finish()
    (current / "windows.000001").unlink()
    report = shell.report("time:01:00:01Z")
    assert report["samples"] == 20 and "windows.000001" in report.warnings()["missing-file"]
    killed = current.with_name("killed")
    three_windows(killed)
    (killed / "windows.000001").unlink()
    assert "321 samples" in shell.report("session:killed").warnings()["missing-windows"]


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["manifest", "journal.000001", "tables.000001", "windows.000001",
                                  "code.samples"])
def test_a_newer_format_is_refused_by_name(shell, current, name):
    three_windows(current).finish()
    (current / name).write_bytes(file_header(7) + (current / name).read_bytes()[16:])
    assert f"{name} has format version 7" in shell.refusal("opreport")


def test_folders_with_a_dot_are_not_sessions(shell, current):
    three_windows(current.with_name(".next")).finish()
    three_windows(current.with_name("saved")).finish()
    assert "are: saved." in shell.refusal("opreport")
    assert "no session" in shell.refusal("opreport", f"session:{current.with_name('.next')}")


@pytest.mark.sanitized
@pytest.mark.parametrize("harm", ["renamed", "cut"])
def test_a_damaged_kept_image_gives_no_wrong_name(recorder, basic, unit, harm):
    program = Path(shutil.copy(basic, recorder.home / "program"))
    recorder.run("operf", program, unit // 4)
    kept = recorder.home / "oprofile_data/images" / recorder.report(program).rows[0]["image_id"]
    data = kept.read_bytes()
    assert b"hot75" in data
    kept.write_bytes(data.replace(b"hot75", b"wrong") if harm == "renamed" else data[:5000])
    report = recorder.report("-l", "lib-image:program")
    assert "hot75" in report.values("symbol") and str(kept) in report.warnings()["damaged"]
    program.unlink()
    report = recorder.report("-l", "lib-image:program")
    assert report.values("symbol") == {"[unknown]"} and str(kept) in report.warnings()["damaged"]


def is_locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)


@pytest.mark.parametrize("removed", [False, True])
def test_a_report_holds_its_folder_and_is_whole_or_refused(shell, current, removed):
    recording = three_windows(current)
    recording.window(1, {"a": 4000, "z": 50000})
    recording.finish()
    length = (current / "a.samples").stat().st_size
    os.truncate(current / "a.samples", 64 << 30)  # A hole, to be caught in the middle of.
    with shell.start("opreport", "--stats") as report:
        def is_stopped_in_first_file():
            report.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, report.pid, os.WSTOPPED)
            found = any(path.endswith("/a.samples") for path in open_files(report.pid))
            if not found:
                report.send_signal(signal.SIGCONT)
            return found

        wait_until(is_stopped_in_first_file, "the report reads samples")
        os.truncate(current / "a.samples", length)
        assert is_locked(current)
        current.rename(current.with_name(".old"))
        three_windows(current).finish()
        if removed:
            shutil.rmtree(current.with_name(".old"))
        report.send_signal(signal.SIGCONT)
        result = finish(report, status=int(removed))
    assert "was reset or replaced" in result.stderr if removed else "54321" in result.stdout
