"""Command lines can hold secrets: they are stored and passed on only if wanted, the environment never."""

import ctypes
import gzip
import secrets
import struct

import pytest

from .support.recording import attached
from .support.shell import finish
from .support.terminal import on_terminal
from .support.users import with_umask

BLOCK_HEADER = struct.Struct("<IHHIIII")
COMPRESSED = 1
LARGEST_PAYLOAD = 16 << 20


@pytest.fixture
def secret():
    return secrets.token_hex(12)


def expanded(file):
    """A file's bytes, and then the payload of each compressed block. See doc/format.md."""
    data = file.read_bytes()
    yield data
    offset = 16 if data.startswith(b"opkin\r\n\x1a") else len(data)
    while offset < len(data):
        _, _, flags, _, size, _, _ = BLOCK_HEADER.unpack_from(data, offset)
        offset += BLOCK_HEADER.size + size
        if flags & COMPRESSED:
            yield decompress(data[offset - size:offset])


def decompress(frame):
    zstd = ctypes.CDLL("libzstd.so.1")
    buffer = ctypes.create_string_buffer(LARGEST_PAYLOAD)
    size = zstd.ZSTD_decompress(buffer, ctypes.c_size_t(len(buffer)), frame, ctypes.c_size_t(len(frame)))
    assert size > 0
    return buffer[:size]


def is_stored(text, folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    return any(text.encode() in data for file in files for data in expanded(file))


def command_lines(session, comm):
    tasks = session.report("--tree", "--cmdline")["tasks"]
    return [task["cmdline"] for task in tasks if task["comm"] == comm]


def test_operf_stores_command_lines_but_not_the_environment(user, basic, secret):
    token = secret[::-1]
    user.run("operf", "sh", "-c", f"{basic} 25 {secret}; exit", env={"TOKEN": token})
    assert command_lines(user, "basic") == [f"{basic} 25 {secret}"]
    assert command_lines(user, "sh")[0].startswith("sh -c ")
    assert is_stored(secret, user.home / "oprofile_data")  # Which shows that a search can find it.
    assert not is_stored(token, user.home / "oprofile_data")


def test_operf_stores_none_when_told_not_to(user, basic, secret):
    user.run("operf", "--no-cmdline", "sh", "-c", f"{basic} 25 {secret}; exit")
    assert command_lines(user, "basic") == command_lines(user, "sh") == [None]
    assert not is_stored(secret, user.home)


@pytest.mark.root
def test_the_shortest_process_has_its_command_line(shell, scale):
    count = 200 * scale
    shell.run("operf", "sh", "-c", f"seq {count} | xargs -P4 -n1 /bin/true")
    assert sorted(command_lines(shell, "true")) == sorted(f"/bin/true {n + 1}" for n in range(count))


def test_a_long_command_line_keeps_its_start(user, basic, secret):
    user.run("operf", basic, 25, secret, "x" * 100000)
    assert command_lines(user, "basic")[0].startswith(f"{basic} 25 {secret} xxx")


def test_a_title_written_over_the_arguments_does_not_bring_in_the_environment(user, workloads, secret):
    """/proc/PID/cmdline reads on into the environment if the last argument has lost its terminator."""
    with user.through("env", f"TOKEN={secret}").start_waiting(workloads.build("retitle.c")) as process:
        with attached(user, "--cmdline", "--pid", process.pid) as operf:
            finish(process)
            finish(operf)
    assert command_lines(user, "retitle")[0].lstrip("'").startswith("title")
    assert not is_stored(secret, user.home)


@pytest.mark.parametrize("options, is_wanted", [([], False), (["--cmdline"], True)])
def test_attaching_stores_them_only_when_asked(user, basic, secret, options, is_wanted):
    with user.start_waiting(basic, 25, secret) as process:
        with attached(user, *options, "--pid", process.pid) as operf:
            finish(process)
            finish(operf)
    assert command_lines(user, "basic") == [f"{basic} 25 {secret}" if is_wanted else None]
    assert is_stored(secret, user.home) == is_wanted


@pytest.mark.parametrize("settings, is_wanted", [
    ([], False), (["--cmdline"], True), (["--cmdline", "--no-cmdline"], False)])
def test_the_daemon_stores_them_only_when_asked(cgroup, daemon, basic, secret, settings, is_wanted):
    early, late, outside, token = (f"{secret}-{word}" for word in ("early", "late", "outside", "token"))
    for setting in settings:
        daemon.control(f"--cgroup={cgroup.name}", setting)
    with cgroup.enter(daemon.shell).start_waiting(basic, 5, early) as process:
        daemon.control(f"--cgroup={cgroup.name}", "--start")
        finish(process)
    cgroup.enter(daemon.shell).run(basic, 5, late, env={"TOKEN": token})
    daemon.shell.run(basic, 5, outside)
    daemon.control("--shutdown")
    assert command_lines(daemon, "basic") == [
        f"{basic} 5 {word}" if is_wanted else None for word in (early, late)]
    assert [is_stored(word, daemon.session_dir) for word in (early, late, outside, token)] == [
        is_wanted, is_wanted, False, False]


def test_a_recording_of_the_machine_has_none_by_default(daemon, basic, secret):
    with daemon.shell.start_waiting(basic, 0, secret) as early:
        daemon.record(basic, 5, secret)
    tree = daemon.report("--tree", "--cmdline")
    assert tree.task(tid=early.pid, comm="basic")["kind"] == "existing"
    assert daemon.report(basic)["samples"] > 0
    assert {task["cmdline"] for task in tree["tasks"]} == {None}
    assert not is_stored(secret, daemon.session_dir)


PASSWORD = "correct-horse"
SHOWING = ["--tree", "--tree --format=json", "--tree --format=csv", "--format=csv --group-by=process",
           "--format=html", "--format=svg", "--format=pprof", "--format=speedscope", "--format=callgrind"]
OTHERS = ["-l", "--stats", "--format=json --group-by=thread", "--format=xml --group-by=thread",
          "--format=folded --group-by=process", "--diff current current --format=json"]


@pytest.fixture
def with_password(recorder, copy_recording, basic):
    copy_recording("-g", basic, 20, PASSWORD)
    return with_umask(recorder, "000")


def shows_password(file):
    data = file.read_bytes()
    return PASSWORD.encode() in (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def redirected(shell, file):
    return shell.through("sh", "-c", f'exec "$@" >{file}', "sh")


def mode_of(file):
    return file.stat().st_mode & 0o777


@pytest.mark.parametrize("report", SHOWING + OTHERS)
def test_a_file_gets_them_only_when_asked_and_is_then_private(with_password, report):
    shell = with_password
    old, new, through_shell = (shell.home / name for name in ("old", "new", "through_shell"))
    shell.run("opreport", *report.split(), "-o", old)
    redirected(shell, through_shell).run("opreport", *report.split())
    assert [(shows_password(file), mode_of(file)) for file in (old, through_shell)] == [(False, 0o666)] * 2

    for file in (old, new):
        shell.run("opreport", *report.split(), "--cmdline", "-o", file)
    redirected(shell, through_shell).run("opreport", *report.split(), "--cmdline")
    expected = (True, 0o600) if report in SHOWING else (False, 0o666)
    assert [(shows_password(file), mode_of(file)) for file in (old, new, through_shell)] == [expected] * 3
    assert old.stat().st_size == new.stat().st_size


def test_only_the_text_of_a_tree_has_them_unasked(with_password, recorder):
    assert PASSWORD in on_terminal(recorder, "opreport", "--tree")
    assert PASSWORD in recorder.run("opreport", "--tree").stdout
    assert "only with --cmdline" in recorder.run("opreport", "--tree", "-o", "tree").stderr
    assert [task["cmdline"] for task in recorder.report("--tree")["tasks"]] == [None]


@pytest.mark.root
def test_a_file_that_cannot_be_made_private_is_left_alone(unprivileged_recorder, basic):
    unprivileged_recorder.run("operf", basic, 5, PASSWORD)
    roots = unprivileged_recorder.home / "roots"
    roots.write_text("as it was")
    roots.chmod(0o666)
    message = unprivileged_recorder.refusal("opreport", "--tree", "--cmdline", "-o", roots)
    assert "cannot be made private" in message and roots.read_text() == "as it was"


def test_an_archive_has_them_only_when_asked(with_password):
    shell = with_password
    assert "--cmdline keeps them" in shell.run("oparchive", "--sources", "-o", "plain").stderr
    assert not is_stored(PASSWORD, shell.home / "plain")
    plain, original = (shell.report("--tree", *where) for where in (["archive:plain"], []))
    assert (plain["tasks"], plain.warnings()) == (original["tasks"], original.warnings())

    shell.run("oparchive", "--cmdline", "-o", "full")
    assert PASSWORD in shell.run("opreport", "--tree", "archive:full").stdout
    assert {mode_of(path) for path in (shell.home / "full").rglob("*")} == {0o600, 0o700}


def test_a_stream_that_the_shell_sends_to_a_file_is_private(recorder):
    redirected(with_umask(recorder, "000"), "stream").run("operf", "--stream=-", "/bin/true", PASSWORD)
    assert mode_of(recorder.home / "stream") == 0o600
