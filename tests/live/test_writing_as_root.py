"""The folders that root refuses to write in, and the links that it does not follow inside the others."""

import os
import shutil
import socket
import struct

import pytest

from .support.oprofile import Demo
from .support.users import CALLER, GROUP, MEMBER, STRANGER, as_sudo, make_folder, snapshot

pytestmark = pytest.mark.root


@pytest.fixture
def writers(shell, daemon):
    """A function that gives every command that writes a session directory."""
    demo = Demo(shell.home / "demo")
    return lambda folder: [
        ["operf", f"--session-dir={folder}", "touch", "ran"],
        ["operf", f"--session-dir={folder}", "--pid", os.getpid()],
        ["operf", f"--session-dir={folder}", "--system-wide"],
        ["oprofiled", f"--session-dir={folder}", "--foreground"],
        ["opcontrol", f"--session-dir={folder}", "--start"],
        ["opcontrol", f"--session-dir={folder}", "--reset"],
        ["opcontrol", f"--session-dir={folder}", "--save=kept"],
        ["opimport", f"--session-dir={folder}", "--name=new", demo.session_dir],
        ["oparchive", *demo.options, "-o", folder]]


@pytest.fixture
def recorded(shell, daemon):
    """A folder with a session in it. A daemon that starts there is ended."""
    shell.run("operf", daemon.option, "true")
    return daemon.session_dir


def assert_refused(shell, commands, folder, reason):
    before = snapshot(folder)
    for command in commands:
        assert reason in shell.refusal(*command)
    assert snapshot(folder) == before and not (shell.home / "ran").exists()
    shell.report(f"--session-dir={folder}")  # Reading is never refused.


@pytest.mark.parametrize("spelling", ["link", "link/", "link/.", "./link//././"])
def test_a_link_is_refused(shell, writers, recorded, spelling):
    (shell.home / "link").symlink_to(recorded)
    assert_refused(shell, writers(spelling), recorded, "symbolic link")
    shell.report(f"--session-dir={spelling}")


def test_a_link_to_nothing_is_refused(shell, writers, daemon):
    (shell.home / "link").symlink_to(daemon.session_dir)
    for command in writers("link/"):
        assert "symbolic link" in shell.refusal(*command)
    assert not daemon.session_dir.exists()


def test_converting_in_place_through_a_link_is_refused(shell):
    demo = Demo(shell.home / "demo")
    before = snapshot(demo.root)
    (shell.home / "oprofile_data").symlink_to(demo.session_dir)
    make_folder(shell.home / "outer", 0o700).joinpath("samples").symlink_to(demo.session_dir / "samples")
    for options in ([], ["--session-dir=oprofile_data/"], ["--session-dir=outer"]):
        assert "symbolic link" in shell.refusal("opimport", *options)
    assert snapshot(demo.root) == before


@pytest.mark.parametrize("mode, group", [(0o777, 0), (0o1777, 0), (0o702, 0), (0o770, GROUP.gr_gid)])
def test_a_folder_that_others_can_write_is_refused(shell, writers, recorded, mode, group):
    os.chown(recorded, 0, group)
    recorded.chmod(mode)
    assert_refused(shell, writers(recorded), recorded, "writable by others")
    assert ("chmod" in shell.refusal(*writers(recorded)[0])) == (mode != 0o1777)  # Nobody should close /tmp.


def test_another_users_folder_is_refused(shell, writers, recorded):
    os.chown(recorded, MEMBER.pw_uid, -1)
    for root in (shell, as_sudo(shell, CALLER)):
        assert_refused(root, writers(recorded), recorded, f"belongs to {MEMBER.pw_name}")


def test_a_group_may_write_only_if_it_is_the_callers_own(shell):
    as_sudo(shell, CALLER).run("operf", "-d", make_folder(shell.home / "own", 0o775, CALLER), "true")
    # Other accounts have nobody's group too.
    common = make_folder(shell.home / "common", 0o775, STRANGER)
    assert "group nogroup" in as_sudo(shell, STRANGER).refusal("operf", "-d", common, "true")


def set_acl(folder, kind, user, rights):
    owner, named_user, group, mask, others = 1, 2, 4, 16, 32
    entries = [(owner, 7, 0), (named_user, rights, user.pw_uid), (group, 5, 0), (mask, 7, 0), (others, 0, 0)]
    os.setxattr(folder, f"system.posix_acl_{kind}",
                struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries))


def test_access_control_lists(shell):
    folder = make_folder(shell.home / "listed", 0o700, CALLER)
    sudo = as_sudo(shell, CALLER)
    set_acl(folder, "access", MEMBER, 7)
    assert f"user {MEMBER.pw_name}" in sudo.refusal("operf", "-d", folder, "true")
    set_acl(folder, "access", MEMBER, 5)
    set_acl(folder, "default", MEMBER, 7)
    sudo.run("operf", "-d", folder, f"--group={GROUP.gr_name}", "true")
    assert os.listxattr(folder / "samples/current/manifest").count("system.posix_acl_access") == 0


def test_ancestors_do_not_matter(shell):
    (shell.home / "link").symlink_to(make_folder(shell.home / "open", 0o777, STRANGER))
    for _ in ("new", "existing"):
        shell.run("operf", "-d", "link/data/", "true")
    shell.report("--session-dir=open/data")


def test_the_rules_are_only_for_root(unprivileged_recorder):
    home = unprivileged_recorder.home
    (home / "link").symlink_to(make_folder(home / "open", 0o777))
    unprivileged_recorder.run("operf", "-d", "link", "true", env={"SUDO_UID": "1"})
    assert (home / "open/samples/current/manifest").stat().st_uid == home.stat().st_uid


def test_the_folder_is_opened_once(shell, daemon, basic):
    daemon.control("--start")
    moved, other = shell.home / "moved", make_folder(shell.home / "other", 0o700)
    daemon.session_dir.rename(moved)
    daemon.session_dir.symlink_to(other)
    daemon.session_dir = moved
    shell.run("opcontrol", f"--session-dir={moved}", "--reset")
    shell.run(basic, 25)
    shell.run("opcontrol", f"--session-dir={moved}", "--dump")
    assert shell.report(f"--session-dir={moved}", basic)["samples"] > 0 and list(other.iterdir()) == []
    daemon.option = f"--session-dir={moved}"


PLANTS = {
    "link to a file": lambda path, outside: path.symlink_to(outside / "file"),
    "link to a folder": lambda path, outside: path.symlink_to(outside),
    "link to nothing": lambda path, outside: path.symlink_to(outside / "absent"),
    "hard link": lambda path, outside: os.link(outside / "file", path),
    "fifo": lambda path, outside: os.mkfifo(path)}


@pytest.mark.parametrize("kind", PLANTS)
def test_nothing_inside_leads_out(shell, daemon, basic, kind):
    """Each command may refuse or carry on. In the caller's folder it also gives files away."""
    sudo = as_sudo(shell, CALLER)
    outside = make_folder(shell.home / "outside", 0o755)
    (outside / "file").write_text("precious")
    usual = (outside / "file").stat()
    folder = daemon.session_dir
    sudo.run("operf", daemon.option, basic, 5)
    recording = [["operf", daemon.option, "--append", f"--group={GROUP.gr_name}", basic, 5]]
    serving = [["opcontrol", daemon.option, action] for action in ("--start-daemon", "--shutdown")]
    moving = [["opcontrol", daemon.option, "--reset"], ["operf", daemon.option, "true"]]
    written = [str(path.relative_to(folder)) for path in folder.glob("samples/current/*")]
    cases = [(["lock"], recording + moving), (["control"], serving), (["samples/oprofiled.log"], serving),
             (["samples"], recording + moving), (["images"], recording),
             (["samples/current"], recording + moving),
             (["samples/previous", "samples/.discarded"], moving[::-1]), (written, recording + moving),
             ([name for name in written if not name.endswith("manifest")], recording),
             ([f"images/{path.name}" for path in folder.glob("images/*")], recording)]
    assert all(names for names, _ in cases)
    folder.rename(shell.home / "original")
    for names, commands in cases:
        shutil.copytree(shell.home / "original", folder)
        os.chown(folder, CALLER.pw_uid, CALLER.pw_gid)
        for path in (folder / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            PLANTS[kind](path, outside)
        for command in commands:
            with sudo.start(*command) as process:
                process.communicate()
                assert process.returncode in (0, 1), (names, command)
        now = (outside / "file").stat()
        assert (now.st_mode, now.st_uid, now.st_gid, now.st_mtime_ns) == (
            usual.st_mode, 0, usual.st_gid, usual.st_mtime_ns), names
        assert os.listdir(outside) == ["file"]
        assert (outside.stat().st_mode, outside.stat().st_uid) == (0o40755, 0)
        shutil.rmtree(folder)


@pytest.mark.parametrize("kind, reason", [("link to a file", "symbolic link"), ("hard link", "hard link"),
                                          ("fifo", "not a regular file")])
def test_a_planted_lock_or_log_is_named(shell, daemon, recorded, kind, reason):
    (shell.home / "file").touch()
    for name in ("lock", "samples/oprofiled.log"):
        PLANTS[kind](recorded / name, shell.home)
        message = daemon.control("--start", status=1).stderr
        assert name in message and reason in message
        (recorded / name).unlink()


def test_opcontrol_talks_to_no_socket_through_a_link(shell, daemon):
    daemon.control("--start-daemon")
    control, real = daemon.session_dir / "control", daemon.session_dir / "real"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as other:
        other.bind(str(shell.home / "other"))
        other.listen()
        other.settimeout(1)
        control.rename(real)
        control.symlink_to(shell.home / "other")
        with shell.start("opcontrol", daemon.option, "--status") as status:
            with pytest.raises(TimeoutError):
                other.accept()
            real.replace(control)
            assert status.communicate()[0].startswith("Daemon paused")
