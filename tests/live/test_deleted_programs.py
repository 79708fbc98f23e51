"""A deleted file keeps its disk space for as long as the recorder has it open."""

import os
import shutil

import pytest

pytestmark = pytest.mark.root

MIB = 1 << 20


def pad(program, path, size):
    shutil.copy(program, path)
    with path.open("ab") as file:
        file.write(os.urandom(size - path.stat().st_size))


def record_beside_a_small_disk(shell, script, *options):
    """The disk has room for one copy of `large`."""
    shell.run("/usr/bin/unshare", "--mount", "sh", "-ec",
              'mkdir disk; mount -t tmpfs -o size=24m none disk; cp large disk; sleep 0.02; exec "$@"',
              "sh", shell.bindir / "operf", *options, "sh", "-ec", script)


def test_a_program_on_a_full_disk_is_copied_before_smaller_ones(shell, workloads):
    program = workloads.build("rebuilt.c", "-DVERSION=1")
    pad(program, shell.home / "large", 16 * MIB)
    for number in range(5):
        pad(program, shell.home / f"small{number}", 8 * MIB)
    record_beside_a_small_disk(shell, "kill -STOP $PPID; ./small0 10; disk/large 10; "
                                      "for n in 1 2 3 4; do ./small$n 10; done; kill -CONT $PPID")
    copies = [path.stat() for path in shell.home.glob("**/images/*")]
    (large,) = (copy.st_mtime_ns for copy in copies if copy.st_size == 16 * MIB)
    assert large < max(copy.st_mtime_ns for copy in copies if copy.st_size == 8 * MIB)


def test_a_program_on_a_full_disk_is_not_held_until_the_session_has_room(shell, workloads):
    pad(workloads.build("rebuilt.c", "-DVERSION=1"), shell.home / "large", 16 * MIB)
    record_beside_a_small_disk(shell, """
        disk/large 200; rm disk/large
        for try in $(seq 100); do cp large disk && exit; sleep 0.1; done; exit 1""", "--max-size=8M")
    assert shell.report("-l", "lib-image:*/disk/large").shares("symbol")["v1_hot"] > 90
