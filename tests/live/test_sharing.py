"""Who can read a session: its owner, the group that it is shared with, and the user who called sudo."""

import contextlib
import os
import shutil
import signal
import socket
import stat

import pytest

from .support.daemon import Daemon
from .support.oprofile import Demo
from .support.recording import attached
from .support.shell import Shell, finish, perf_event_paranoid, wait_until
from .support.users import (CALLER, GROUP, MEMBER, STRANGER, as_sudo, as_user, make_folder, modes_in,
                            snapshot, tree, with_umask)

pytestmark = pytest.mark.root

SHARED = f"--group={GROUP.gr_name}"
PRIVATE_MODES = {"drwx------", "-rw-------"}
SHARED_MODES = {"drwxr-x---", "-rw-r-----"}


@pytest.fixture
def root(shell, public_bindir):
    """Root, in a folder that others can enter."""
    shell.home.chmod(0o755)
    return Shell(public_bindir, shell.home)


@pytest.fixture
def member(root, public_folder):
    """With a HOME that does not hold root's settings."""
    return as_user(root, MEMBER, GROUP).through("env", f"HOME={public_folder}")


@pytest.fixture
def stranger(root, public_folder):
    return as_user(root, STRANGER).through("env", f"HOME={public_folder}")


@pytest.fixture
def caller(root):
    if perf_event_paranoid() > 2:
        pytest.skip("kernel.perf_event_paranoid is above 2")
    os.chown(root.home, CALLER.pw_uid, CALLER.pw_gid)
    return as_user(root, CALLER)


@pytest.fixture
def secret(root, basic):
    """A program that only root can read, so that anyone else's names come from its kept image."""
    program = root.home / "secret"
    shutil.copy(basic, program)
    program.chmod(0o700)
    return program


def can_name(user, *arguments):
    return "hot75" in user.report("-l", *arguments).values("symbol")


def is_shut_out(user, *arguments):
    return "private" in user.refusal("opreport", *arguments)


@pytest.mark.parametrize("mask", ["000", "077", "777"])
def test_everything_is_private_whatever_the_umask(root, stranger, daemon, basic, mask):
    masked = with_umask(root, mask)
    masked.run("operf", basic, 10)
    masked.run("oparchive", "-o", "archive")
    masked.run("opimport", "--session-dir=imported", Demo(root.home / "demo").session_dir)
    for name in ("oprofile_data", "archive", "imported"):
        assert modes_in(root.home / name) == PRIVATE_MODES
    masked.run("opcontrol", daemon.option, "--start")
    daemon.control("--stop")
    assert modes_in(daemon.session_dir) == PRIVATE_MODES | {"srw-------"}
    assert is_shut_out(stranger) and is_shut_out(stranger, daemon.option)
    assert "root" in stranger.refusal("opcontrol", daemon.option, "--status")


def test_a_group_reads_what_operf_shares(root, member, stranger, secret):
    with_umask(root, "077").run("operf", SHARED, "-d", "made/on/the/way", secret, 25)
    folder = root.home / "made/on/the/way"
    assert modes_in(folder) == SHARED_MODES
    assert {status.st_gid for status in tree(folder).values()} == {GROUP.gr_gid}
    before = snapshot(folder)
    option = f"--session-dir={folder}"
    assert can_name(member, option) and is_shut_out(stranger, option)
    assert "hot75" in member.run("opannotate", "--assembly", option).stdout
    member.refusal("operf", option, "true")
    for action in ("--reset", "--save=taken"):
        assert "may read" in member.refusal("opcontrol", option, action)
    assert snapshot(folder) == before


def test_a_group_can_watch_the_daemon_but_not_steer_it(root, member, stranger, daemon, secret):
    daemon.control("--group", f" {GROUP.gr_name} ")
    assert f"GROUP={GROUP.gr_name}\n" in (root.home / ".oprofile/daemonrc").read_text()
    daemon.control("--start")
    root.run(secret, 25)
    member.run("opcontrol", daemon.option, "--dump")
    assert can_name(member, daemon.option) and is_shut_out(stranger, daemon.option)
    status = member.run("opcontrol", daemon.option, "--status").stdout.splitlines()
    assert status[0] == f"Daemon running: pid {daemon.pid()}"
    assert f"Readable by group: {GROUP.gr_name}" in status
    stranger.refusal("opcontrol", daemon.option, "--status")
    capable = as_user(root, MEMBER, GROUP, capabilities=["perfmon", "bpf"])
    for action in ("--stop", "--shutdown", "--reset", "--save=taken"):
        for user in (member, capable):
            assert "may read" in user.refusal("opcontrol", daemon.option, action)
    member.run("/bin/cat", daemon.session_dir / "lock", status=1)
    assert daemon.status()[0] == status[0] and can_name(member, daemon.option)

    daemon.control("--save=first")
    root.run(secret, 25)
    daemon.control("--shutdown")
    assert modes_in(daemon.session_dir) == SHARED_MODES
    assert can_name(member, daemon.option) and can_name(member, daemon.option, "session:first")
    assert member.run("opcontrol", daemon.option, "--status").stdout.startswith("Daemon not running")


def connect_as_member(daemon, sockets):
    connection = sockets.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    usual_group = os.getegid()
    os.setegid(GROUP.gr_gid)
    os.seteuid(MEMBER.pw_uid)
    try:
        connection.connect(str(daemon.session_dir / "control"))
    finally:
        os.seteuid(0)
        os.setegid(usual_group)
    return connection


def test_the_daemon_itself_refuses_the_group_and_waits_for_none(root, daemon):
    daemon.control(SHARED, "--start")
    with contextlib.ExitStack() as sockets:
        # At a second each, they would use up opcontrol's patience.
        silent = [connect_as_member(daemon, sockets) for _ in range(100)]
        for request in (b"stop", b"start", b"dump", b"reset", b"save\0taken", b"shutdown", b"other"):
            connection = connect_as_member(daemon, sockets)
            connection.send(request)
            assert connection.recv(4096).startswith(b"error\0only root")
        assert daemon.status()[0].startswith("Daemon running")
        assert silent[0].recv(1) == b""
        silent[-1].send(b"status")
        assert silent[-1].recv(4096).startswith(b"ok\0running")


def test_sharing_opens_no_older_session_and_ends_for_all(root, member, secret):
    folder = root.home / "oprofile_data"
    root.run("operf", secret, 25)
    root.run("opcontrol", f"--session-dir={folder}", "--save=private")
    root.run("operf", secret, 25)
    root.run("operf", SHARED, "--append", "true")
    assert can_name(member) and is_shut_out(member, "session:private")

    root.run("opcontrol", f"--session-dir={folder}", "--save=shared")
    root.run("opimport", "--name=imported", Demo(root.home / "demo").session_dir)
    assert can_name(member, "session:shared") and member.report("session:imported")["samples"] > 0

    root.run("operf", "--group=none", "true")
    assert modes_in(folder / "samples") | modes_in(folder / "images") == PRIVATE_MODES
    root.run("operf", SHARED, "true")
    assert is_shut_out(member, "session:shared")
    root.run("operf", f"--group={STRANGER.pw_gid}", "true")
    assert is_shut_out(member) and modes_in(folder / "samples/previous") == PRIVATE_MODES


def test_a_folder_that_holds_other_things_keeps_its_mode(root):
    folder = make_folder(root.home / "home", 0o700)
    (folder / "diary").touch()
    assert "is closed to the group" in root.run("operf", SHARED, "-d", folder, "true").stderr
    assert "is closed to daemon" in as_sudo(root, CALLER).run("operf", "-d", folder, "true").stderr
    status = folder.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o700, 0, 0)


def test_a_group_that_cannot_be_used(root, caller, daemon):
    for command in (["operf", "true"], ["oprofiled", daemon.option], ["opcontrol"]):
        assert "no group 'no such'" in root.refusal(command[0], "--group=no such", *command[1:])
    assert "not in it" in caller.refusal("operf", SHARED, "true")
    assert list(root.home.iterdir()) == []
    as_user(root, CALLER, GROUP).run("operf", SHARED, "true")
    assert modes_in(root.home / "oprofile_data") == SHARED_MODES

    (root.home / ".oprofile").mkdir()
    (root.home / ".oprofile/daemonrc").write_text("GROUP='since removed'\r\n")
    assert "no group 'since removed'" in daemon.control("--start", status=1).stderr
    daemon.control("--group=none", "--start")


def test_after_sudo_operf_the_user_needs_no_sudo(root, caller, stranger, secret, basic):
    sudo = with_umask(as_sudo(root, CALLER), "077")
    sudo.run("operf", "-d", "new/data", secret, 25)
    option = f"--session-dir={root.home}/new/data"
    assert {(status.st_uid, status.st_gid) for status in tree(root.home / "new").values()} == {
        (CALLER.pw_uid, CALLER.pw_gid)}
    assert modes_in(root.home / "new/data") == PRIVATE_MODES
    assert can_name(caller, option) and is_shut_out(stranger, option)
    caller.run("operf", option, "--append", basic, 10)
    sudo.run("opcontrol", option, "--save=kept")
    assert can_name(caller, option, "session:kept")
    for user in (sudo, sudo, caller, caller):
        user.run("operf", option, "true")
    caller.run("/bin/rm", "-r", "new")


def test_a_killed_sudo_operf_leaves_nothing_in_the_users_way(root, caller):
    with root.start("/bin/cat") as cat, attached(as_sudo(root, CALLER), "--pid", cat.pid) as operf:
        wait_until((root.home / "oprofile_data/samples/current/manifest").exists, "there is a session")
        operf.kill()
        finish(operf, status=-signal.SIGKILL)
    caller.run("operf", "true")


@pytest.mark.parametrize("mode", [0o700, 0o755], ids=oct)
def test_sudo_operf_in_a_folder_of_roots(root, caller, secret, mode):
    folder = make_folder(root.home / "oprofile_data", mode)
    root.run("operf", secret, 25)
    as_sudo(root, CALLER).run("operf", secret, 25)
    assert can_name(caller) and is_shut_out(caller, "session:previous")
    assert folder.stat().st_uid == 0
    root.run("operf", "true")
    assert is_shut_out(caller)


def test_sudo_opcontrol_keeps_a_new_folder_for_root(root, caller, daemon):
    as_sudo(root, CALLER).run("opcontrol", daemon.option, "--start-daemon")
    assert {status.st_uid for status in tree(daemon.session_dir).values()} == {0}


@pytest.mark.parametrize("uid", ["0", "", "-1", "4294967295", "daemon"])
def test_a_sudo_uid_that_names_no_other_user(root, uid):
    root.run("operf", "true", env={"SUDO_UID": uid, "SUDO_GID": "1"})
    assert {status.st_uid for status in tree(root.home).values()} == {0}


def test_the_daemon_with_two_capabilities_in_place_of_root(root, member, daemon, workloads, basic, secret):
    if perf_event_paranoid() > 2:
        pytest.skip("with kernel.perf_event_paranoid above 2, CAP_PERFMON is not enough")
    os.chown(root.home, STRANGER.pw_uid, STRANGER.pw_gid)
    capable = Daemon(as_user(root, STRANGER, GROUP, capabilities=["perfmon", "bpf"]), daemon.session_dir)
    capable.control(SHARED, "--start")
    with open(f"/proc/{daemon.pid()}/status") as status:
        assert f"CapEff:\t{1 << 38 | 1 << 39:016x}\n" in status.readlines()
    spawner = workloads.build("spawn_kinds.c")
    for command in ([basic, 50], [secret, 50], [spawner, 10]):
        root.run(*command)

    # Its owner needs no capability to steer it.
    owner = Daemon(as_user(root, STRANGER), daemon.session_dir)
    assert owner.status()[-1].endswith("tasks from bpf")
    owner.control("--shutdown")
    assert can_name(owner.shell, owner.option, basic) and can_name(member, owner.option, basic)
    tasks = owner.report("--tree")["tasks"]
    ours = owner.report("-l", "-i", "child_work", "--group-by=process", spawner).values("process")
    assert [task["kind"] for task in tasks if task["id"] in ours] == ["fork", "vfork", "vfork"]
    # A file that it may not read is counted, without names.
    unreadable = owner.report("-l", f"image:{secret}")
    assert unreadable["samples"] > 100 and unreadable.values("symbol") == {"[unknown]"}
    assert "Permission denied" in str(unreadable.warnings())
