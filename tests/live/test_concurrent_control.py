"""opcontrol calls at the same time as each other and as reports, and what must not stand in their way."""

import concurrent.futures
import contextlib
import json
import random
import socket
import tempfile
from pathlib import Path

import pytest

from .support.daemon import Daemon
from .support.recording import CLOCK
from .support.report import Report, weight_of
from .support.shell import Shell, wait_until
from .test_kills import leftovers


def at_once(*jobs):
    with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def outcome(shell, *command):
    with shell.start(*command) as process:
        output, errors = process.communicate()
    return process.returncode, output, errors


def every_session(daemon):
    return "session:" + ",".join(path.parent.name for path in daemon.session_dir.glob("samples/*/manifest"))


def stranger(daemon):
    """The same folder from another HOME, so that nothing makes the two take turns."""
    home = Path(tempfile.mkdtemp(dir=daemon.shell.home))
    return Daemon(Shell(daemon.shell.bindir, home), daemon.session_dir)


@pytest.fixture(params=["one-home", "many-homes"])
def callers(request, daemon):
    return [daemon if request.param == "one-home" else stranger(daemon) for _ in range(4)]


@pytest.mark.sanitized
def test_starts_make_one_daemon_and_shutdowns_end_it(daemon, cgroup, callers):
    at_once(*[lambda each=each: each.control(f"--cgroup={cgroup.folder}", "--start") for each in callers])
    wait_until(lambda: daemon.processes() == [daemon.pid()], "only one daemon is left")
    at_once(*[lambda each=each: each.control("--shutdown") for each in callers])
    assert daemon.processes() == []
    assert [recording["state"] for recording in daemon.report()["recordings"]] == ["finished"]


@pytest.mark.sanitized
def test_saves_and_dumps_lose_nothing_and_count_nothing_twice(daemon, cgroup, callers, basic, unit):
    def save_and_dump(number):
        for round in range(3):
            callers[number].control(f"--save=part{number}{round}")
            callers[number].control("--dump")

    daemon.control(f"--cgroup={cgroup.folder}", CLOCK, "--start")
    at_once(lambda: cgroup.enter(daemon.shell).run(basic, unit),
            *[lambda number=number: save_and_dump(number) for number in range(len(callers))])
    daemon.control("--shutdown")
    report = daemon.report("-l", every_session(daemon), basic)
    assert (len(report["recordings"]), report["lost"]) == (13, 0)
    assert weight_of(report.rows) == pytest.approx(4 * unit * 1e6, rel=0.1)
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})


def test_resets_with_no_daemon(daemon, callers):
    for _ in range(3):
        (daemon.session_dir / "samples/current").mkdir(parents=True)
        for number in range(500):
            (daemon.session_dir / f"samples/current/{number}.samples").touch()
        at_once(*[lambda each=each: each.control("--reset") for each in callers])
        assert list((daemon.session_dir / "samples").iterdir()) == []


def test_no_setting_is_lost(daemon):
    flags = {"--frequency=500": "FREQUENCY=500", "--callgraph=7": "CALLGRAPH=7",
             "--separate=cpu": "SEPARATE_CPU=1", "--max-image-size=9": "MAX_IMAGE_SIZE=9"}
    at_once(*[lambda flag=flag: daemon.control(flag) for flag in flags])
    assert set(flags.values()) <= set((daemon.shell.home / ".oprofile/daemonrc").read_text().split())


@pytest.mark.sanitized
def test_any_mix_of_calls_and_reports(daemon, cgroup, callers, workloads, scale):
    # The only refusals: there is nothing to act on at that moment, or another start came first.
    excuses = {"--dump": "no daemon is running", "--start": "in use by another recorder"}

    def control(number):
        chance = random.Random(number)
        for turn in range(8 * scale):
            action = chance.choice(["--start", "--start", "--stop", "--dump", "--status", "--reset",
                                    "--shutdown", f"--save=s{number}-{turn}", "--frequency=900"])
            status, _, errors = outcome(callers[number].shell, "opcontrol", daemon.option, action)
            assert status == 0 or (status == 1 and excuses.get(action, "\0") in errors), (action, errors)

    def could_report():
        status, output, errors = outcome(daemon.shell, "opreport", daemon.option, "--format=json")
        if status == 0:
            assert not {"damaged", "cut-short"} & set(Report(json.loads(output), errors).warnings())
        else:
            assert status == 1 and errors.startswith("opreport: ") and "damaged" not in errors
        return status == 0

    def report():
        if not any([could_report() for _ in range(20 * scale)]):
            start = (daemon.shell, "opcontrol", daemon.option, "--start")
            wait_until(lambda: outcome(*start) and could_report(), "there is something to report")

    for caller in callers:
        caller.control(f"--cgroup={cgroup.folder}")
    with cgroup.enter(daemon.shell).start(workloads.build("steps.c"), "step") as workload:
        at_once(report, *[lambda number=number: control(number) for number in range(len(callers))])
        workload.communicate()
    daemon.record("/bin/true")
    assert (daemon.processes(), leftovers(daemon.session_dir)) == ([], [])
    last = daemon.report(every_session(daemon))
    assert {each["state"] for each in last["recordings"]} == {"finished"}
    assert not {"damaged", "cut-short"} & last.warnings().keys()


def test_silent_clients_hold_nothing_up(daemon, cgroup, basic, unit):
    daemon.shell.through("prlimit", "--nofile=80").run(
        "opcontrol", daemon.option, f"--cgroup={cgroup.folder}", "--start")
    with contextlib.ExitStack() as clients:
        for _ in range(120):
            client = clients.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            client.connect(str(daemon.session_dir / "control"))
        cgroup.enter(daemon.shell).run(basic, unit)
        daemon.control("--shutdown")
    report = daemon.report("-l", basic)
    assert report["lost"] == 0
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})


@pytest.mark.parametrize("name, spoil", [
    ("daemonrc", lambda text: b"what is this\n" + text),
    ("daemonrc", lambda text: text + b"FREQUENCY=fast\n"),
    ("daemonrc", lambda text: (text.decode() + "A='\r\n").encode("utf-16")),
    ("daemonrc_new", lambda text: b"\0\xff"),
], ids=["line", "value", "utf-16", "deferred"])
def test_bad_settings_do_not_hide_the_daemon(daemon, cgroup, name, spoil):
    daemon.control(f"--cgroup={cgroup.folder}", "--start")
    file = daemon.shell.home / ".oprofile" / name
    spoiled = spoil(file.with_name("daemonrc").read_bytes())
    file.write_bytes(spoiled)
    for refused in ("--start", "--reset"):
        assert name in daemon.shell.refusal("opcontrol", refused)
    for action in ("--dump", "--stop", "--status", "--shutdown"):
        assert name in daemon.shell.run("opcontrol", action).stderr
    assert (daemon.processes(), file.read_bytes()) == ([], spoiled)
    assert name in daemon.shell.refusal("opcontrol", "--shutdown")


def test_a_named_folder_needs_no_settings(daemon, cgroup):
    daemon.control(f"--cgroup={cgroup.folder}", "--start")
    (daemon.shell.home / ".oprofile/daemonrc").write_text("SESSION_DIR='/unclosed\n")
    assert "line 1" in daemon.shell.refusal("opcontrol", "--dump")
    daemon.control("--save=kept")
    daemon.control("--shutdown")
    assert daemon.processes() == []
    assert [recording["state"] for recording in daemon.report("session:kept")["recordings"]] == ["finished"]
