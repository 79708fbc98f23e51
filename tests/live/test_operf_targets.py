"""operf's --cgroup, --duration and --as-caller."""

import signal
import subprocess

import pytest

from .support.shell import Shell, await_line, finish, wait_until
from .support.users import CALLER, GROUP, as_sudo, as_user, make_folder

BUSY = ("/bin/sh", "-c", "while :; do :; done")


def assert_lasted(report, seconds):
    assert seconds <= report["elapsed_ns"] / 1e9 < seconds + 0.6


def test_a_cgroup_is_recorded_alone_for_the_duration(shell, cgroup, basic):
    with cgroup.enter(shell).start(*BUSY), shell.start(basic, 10000):
        wait_until(cgroup.members, "the cgroup is busy")
        shell.run("operf", f"--cgroup={cgroup.folder}", "--duration=0.4")
    report = shell.report("--group-by=cgroup")
    assert report.values("cgroup") == {cgroup.name} and str(basic) not in report.values("image")
    assert_lasted(report, 0.4)


def test_the_recording_of_a_cgroup_ends_when_it_is_removed(shell, cgroup):
    (cgroup.folder / "inner").mkdir()
    with shell.start("operf", f"--cgroup={cgroup.name}/inner") as operf:
        await_line(operf, "Profiler started")
        wait_until((shell.home / "oprofile_data/samples/current/manifest").exists, "there is a session")
        (cgroup.folder / "inner").rmdir()
        assert "was removed" in finish(operf).stderr


@pytest.mark.alone
def test_an_early_window_is_the_first_only(recorder):
    with recorder.start("operf", "--early-window", *BUSY) as operf:
        await_line(operf, "Profiler started")
        wait_until((recorder.home / "oprofile_data/samples/current/manifest").exists, "there is a session")
        stored = {0}
        wait_until(lambda: stored.add(recorder.report()["elapsed_ns"] or 0) or max(stored) > 1e9,
                   "two windows are stored")
    assert [time / 1e9 for time in sorted(stored)] == pytest.approx([0, 0.25, 1.25], abs=0.15)


def test_a_duration_ends_the_recording_of_a_process(recorder):
    with recorder.start(*BUSY) as busy:
        recorder.run("operf", f"--pid={busy.pid}", "--duration=300ms")
        assert busy.poll() is None
    assert_lasted(recorder.report(), 0.3)


def test_a_command_outlives_the_duration_and_gives_its_status(recorder):
    with recorder.start("operf", "--duration=0.3", "sh", "-c", "read line; exit 7") as operf:
        await_line(operf, "recording has stopped; waiting for sh")
        assert_lasted(recorder.report(), 0.3)
        recorder.run("operf", "--duration=1h", "true")  # The directory is free, and a command may end first.
        finish(operf, status=7, stdin="\n")


def test_a_duration_ends_the_wait_for_a_busy_descendant(recorder):
    with recorder.start("operf", "--duration=0.5", "sh", "-c", f"{BUSY[2]} &") as operf:
        await_line(operf, "still running, and no longer sampled")
        assert operf.wait() == 0
    assert_lasted(recorder.report(), 0.5)


def test_a_stream_ends_with_the_duration(recorder):
    with recorder.start("operf", "--stream=-", "--duration=0.2", *BUSY) as operf:
        subprocess.run([recorder.bindir / "opimport", "-"], stdin=operf.stdout, cwd=recorder.home, check=True,
                       timeout=60)
        operf.send_signal(signal.SIGTERM)
        assert operf.wait() == 128 + signal.SIGTERM
    assert "cut-short" not in recorder.report().warnings()


@pytest.mark.root
@pytest.mark.parametrize("overflow", ["drop", "block"])
def test_a_command_runs_as_sudos_caller_who_can_read_the_session(public_bindir, shell, cgroup, overflow):
    root = Shell(public_bindir, make_folder(shell.home / "home", 0o755, CALLER))
    # The caller is in one more group, in a mount namespace of this test's own.
    (shell.home / "group").write_text(f"{GROUP.gr_name}:x:{GROUP.gr_gid}:{CALLER.pw_name}\n")
    sudo = as_sudo(cgroup.enter(root), CALLER).through(
        "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/group && exec "$@"', shell.home / "group")
    script = ('grep -E "^(Uid|Gid|Groups|CapPrm)" /proc/self/status; '
              "echo $HOME $USER $LOGNAME $SHELL $SUDO_UID $XDG_RUNTIME_DIR $KEPT; seq 3000000 >/dev/null")
    result = sudo.run("operf", "--as-caller", f"--on-overflow={overflow}", "-g", "sh", "-c", script,
                      env={"USER": "root", "XDG_RUNTIME_DIR": "/root", "KEPT": "kept"})
    user, group = str(CALLER.pw_uid), str(CALLER.pw_gid)
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["Uid:", *[user] * 4], ["Gid:", *[group] * 4], ["Groups:", group, str(GROUP.gr_gid)],
        ["CapPrm:", "0" * 16], [CALLER.pw_dir, CALLER.pw_name, CALLER.pw_name, CALLER.pw_shell, "kept"]]
    assert "/usr/bin/seq" in as_user(root, CALLER).report().values("image")


@pytest.mark.root
def test_a_command_that_cannot_be_the_callers_does_not_run(shell):
    command = ("operf", "--as-caller", "touch", "ran")
    assert "SUDO_UID names none" in shell.refusal(*command)
    assert "has no account" in shell.through("env", "SUDO_UID=3999999").refusal(*command)
    without_right = as_sudo(shell, CALLER).through("setpriv", "--bounding-set=-setuid", "--inh-caps=-all")
    assert f"cannot run the command as {CALLER.pw_name}" in without_right.refusal(*command)
    assert not (shell.home / "ran").exists()


@pytest.mark.parametrize("words, cause", [
    ("--duration=0 true", "above 0"), ("--duration=soon true", "soon"), ("--duration=-1 true", "-1"),
    ("--duration=1 --repeat=2 true", "--duration"), ("--cgroup=", "empty"),
    ("--cgroup=/opkin-test-absent true", "only one"), ("--cgroup=/opkin-test-absent", "cgroup"),
    ("--as-caller --cgroup=/opkin-test-absent", "needs a command")])
def test_a_bad_target_or_duration_is_refused(shell, words, cause):
    assert cause in shell.refusal("operf", *words.split())
    assert not (shell.home / "oprofile_data").exists()
