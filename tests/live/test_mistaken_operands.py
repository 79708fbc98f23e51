"""A word that was meant as something else gets the command that was probably meant."""

import gzip
import io
import lzma
import re
import tarfile
from pathlib import Path

import pytest

from .support import blocks


def test_a_session_given_as_an_image_is_pointed_out(recorder, copy_recording, basic):
    copy_recording(basic, 25).rename(recorder.home / "prof")
    refusal = recorder.refusal("opreport", "-d", "prof")
    assert "Did you mean --session-dir=prof?\n  In opreport, -d is --details" in refusal
    (recorder.home / "prof").rename(recorder.home / "basic")
    copy_recording(basic, 25)
    assert "hot75" in recorder.run("opreport", "-d", "basic").stdout  # It is an image too.
    (recorder.home / "basic").rename(recorder.home / "my run")
    for command in (["opreport", "-d"], ["opreport"], ["opannotate", "-s"], ["opgprof"]):
        assert "Did you mean --session-dir='my run'?" in recorder.refusal(*command, "my run")
    assert "Did you mean session:current?" in recorder.refusal("opreport", "current")
    recorder.run("oparchive", "-o", "packed")
    assert "Did you mean archive:packed?" in recorder.refusal("opreport", "packed")
    (recorder.home / "perf.data").write_bytes(b"PERFILE2" + bytes(100))
    (recorder.home / "run").write_bytes(blocks.file_header())
    assert "first: opimport perf.data" in recorder.refusal("opreport", "perf.data")
    assert "first: opimport run" in recorder.refusal("opreport", "--session-dir=run")
    assert "Did you mean" not in recorder.refusal("opreport", "/usr")


def empty_tar():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("perf.data"))
    return data.getvalue()


@pytest.mark.parametrize("data, advice", [
    (b"", "it is empty"), (empty_tar(), "tar xf file"), (Path("/bin/true").read_bytes(), "with operf"),
    (b'{"schema": 1}', "it is JSON"), (b"sh 12 1.5: cycles:\n", "perf script"), (bytes(64), "damaged"),
    (b"DAE\n" + bytes(64), "--output=FILE")], ids=lambda value: value if isinstance(value, str) else "")
def test_opimport_says_what_an_unknown_file_is(shell, data, advice):
    (shell.home / "file").write_bytes(data)
    assert advice in shell.refusal("opimport", "file")
    assert not (shell.home / "oprofile_data").exists()


def test_the_command_that_opimport_suggests_works(recorder):
    recorder.run("operf", "--stream=run", "true")
    stream = (recorder.home / "run").read_bytes()
    for number, data in enumerate([gzip.compress(stream), lzma.compress(stream), b"Welcome\n" + stream]):
        (recorder.home / "a {file}").write_bytes(data)
        command = re.search(r": ([^:]* \| opimport -)\n", recorder.refusal("opimport", "a {file}"))[1]
        recorder.run("/bin/sh", "-c", f"PATH=$PATH:{recorder.bindir}; {command} --name=run{number}")


def test_opimport_points_to_a_recording_nearby(shell):
    (shell.home / "perf.data").write_bytes(b"PERFILE2" + bytes(100))
    assert "Did you mean 'opimport perf.data'?" in shell.refusal("opimport", "--session-dir=new")
    assert "Did you mean 'opimport ./perf.data'?" in shell.refusal("opimport", ".")
