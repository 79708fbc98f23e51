"""operf --pid, and the execs at which the kernel takes a task's events away."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from .support.recording import attached
from .support.shell import finish, go_on_until_ready, wait_until
from .support.tree import Family, line_with, tree_lines

GROWING_ANSWER = dict.fromkeys(["in_main_thread", "in_old_thread", "in_new_thread", "in_new_process"], 25)


@pytest.mark.sanitized
def test_old_threads_and_new_tasks_are_all_sampled(user, workloads, basic, unit):
    program = workloads.build("growing.c")
    with user.start_waiting(program, unit / 2) as process:
        cgroups = Path(f"/proc/{process.pid}/cgroup").read_text()
        with attached(user, "--pid", process.pid) as operf:
            assert Path(f"/proc/{process.pid}/cgroup").read_text() == cgroups
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG) is None
            user.run(basic, 10)
            finish(process, status=3)
            finish(operf)

    family = Family(user, program)
    family.report.assert_own_shares("symbol", GROWING_ANSWER)
    assert family.report["samples"] == pytest.approx(2 * unit, rel=0.2)
    assert family.report.warnings() == {}
    assert str(basic) not in user.report().values("image")
    main, old_thread, new_thread, new_process = map(family.task_that_ran, GROWING_ANSWER)
    assert list(family.tasks.values()) == [main, old_thread, new_thread, new_process]
    assert (main["kind"], old_thread["kind"], new_thread["kind"]) == ("existing", "existing", "clone")
    assert new_thread["creator"] == new_process["creator"] == old_thread["id"]
    assert all(task["exited"] for task in family.tasks.values())


@pytest.mark.sanitized
def test_it_goes_on_until_the_last_process_exits(user, basic):
    with user.start_waiting(basic, 25) as first, user.start_waiting(basic, 75) as second:
        with attached(user, "-p", f"{first.pid},{second.pid},{first.pid}") as operf:
            finish(first)
            finish(second)
            finish(operf)
    user.report("--group-by=process").assert_shares("pid", {first.pid: 25, second.pid: 75})
    assert user.report()["samples"] == pytest.approx(400, rel=0.2)


@pytest.mark.sanitized
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["sigint", "sigterm"])
def test_a_signal_ends_the_profile_and_not_the_process(user, basic, number):
    script = f"echo ready; read go; env -i {basic} 200; echo ready; read go; exit 4"
    with user.start_waiting("/bin/sh", "-c", script) as process:
        with attached(user, "--pid", process.pid) as operf:
            go_on_until_ready(process)
            operf.send_signal(number)
            finish(operf)
        finish(process, status=4)
    report = user.report()
    assert report["samples"] == pytest.approx(800, rel=0.2)
    assert report.warnings() == {}
    assert line_with(tree_lines(user.run), f"sh ({process.pid})").status == "running"


@pytest.mark.sanitized
def test_a_process_whose_first_thread_has_gone(user, workloads):
    program = workloads.build("main_exits.c")
    with user.start_waiting(program, 50) as process:
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: "zombie" in status.read_text(), "the first thread has gone")
        with attached(user, "--pid", process.pid) as operf:
            finish(process, status=6)
            finish(operf)
    report = user.report("-l")
    report.assert_own_shares("symbol", {"survivor_work": 100})
    assert report["samples"] == pytest.approx(150, rel=0.2)


def test_a_bad_pid_is_refused_and_leaves_the_last_profile(user, basic):
    user.run("operf", basic, 10)
    before = user.report().rows
    never_a_pid = 1 << 22
    assert str(never_a_pid) in user.refusal("operf", "--pid", never_a_pid)
    for pids in ("", "0", "-1", "twelve", "99999999999999999999"):
        assert "--pid" in user.refusal("operf", f"--pid={pids}")
    with user.start_waiting(basic) as process:
        assert str(never_a_pid) in user.refusal("operf", f"--pid={process.pid},{never_a_pid}")
        assert "--pid" in user.refusal("operf", f"--pid={process.pid}", "true")
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert str(process.pid) in user.refusal("operf", f"--pid={process.pid}")
    assert user.report().rows == before


@pytest.mark.root
def test_another_users_process_is_refused(shell, unprivileged_recorder, basic):
    with shell.start_waiting(basic) as process:
        assert str(process.pid) in unprivileged_recorder.refusal("operf", "--pid", process.pid)


@pytest.fixture
def guarded(request, basic, unprivileged):
    """A copy of basic whose exec detaches per-task events. Its owner is a user with no rights at all."""
    program = Path(shutil.copy(basic, unprivileged.home / "guarded"))
    if request.param == "setuid":
        if os.geteuid() != 0 or os.statvfs(program).f_flag & os.ST_NOSUID:
            pytest.skip("needs root, and a scratch folder that allows setuid")
        os.chown(program, 65533, -1)
    program.chmod(0o4755 if request.param == "setuid" else 0o111)
    return program


@pytest.mark.parametrize("guarded", ["setuid", "execute-only"], indirect=True)
def test_a_detached_program_is_named_and_not_taken_for_dead(unprivileged_recorder, guarded, basic):
    user = unprivileged_recorder
    notices = user.run("operf", "sh", "-c", f"{guarded} 25; {basic} 25; exit").stderr
    tree = user.report("--tree")
    message = tree.warnings()["detached"]
    assert "guarded" in message and message in notices and message in tree.notices
    task = tree.task(comm="guarded")
    assert (task["detached"], task["exited"]) == (True, False)
    assert line_with(tree_lines(user.run), "guarded (").status == "detached"
    assert tree.task(comm="basic", detached=False)["samples"] == pytest.approx(100, rel=0.2)


@pytest.mark.parametrize("guarded", ["setuid"], indirect=True)
def test_an_attached_operf_waits_for_a_detached_process(unprivileged_recorder, guarded):
    user = unprivileged_recorder
    with user.start_waiting("/bin/sh", "-c", f"echo ready; read go; exec {guarded} 0") as process:
        with attached(user, "--pid", process.pid) as operf:
            go_on_until_ready(process)
            with pytest.raises(subprocess.TimeoutExpired):
                operf.wait(0.5)
            finish(process)
            assert "guarded" in finish(operf).stderr
    assert user.report("--tree").task(comm="guarded")["detached"]


@pytest.mark.parametrize("guarded", ["setuid"], indirect=True)
def test_a_descendant_that_may_not_be_sampled_is_named(unprivileged_recorder, guarded):
    user = unprivileged_recorder
    with user.start_waiting("/bin/sh", "-c", f"{guarded} 0; exit") as process:
        with attached(user, "--pid", process.pid) as operf:
            finish(process)
            assert "'guarded' is not sampled" in finish(operf).stderr
    assert "guarded" in user.report("--tree").warnings()["detached"]


@pytest.mark.parametrize("guarded", ["setuid"], indirect=True)
def test_root_samples_through_a_setuid_exec(shell, guarded):
    shell.run("operf", "sh", "-c", f"{guarded} 100; exit")
    report = shell.report("--tree", "-l")
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    assert report.warnings() == {}
    task = report.task(comm="guarded")
    assert (task["detached"], task["inferred"], task["exit_status"]) == (False, False, 0)
