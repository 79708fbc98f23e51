"""Windows that coarsen, and the bounds on a session folder, with the real daemon."""

import hashlib
import os
import shutil
import signal
import subprocess

import pytest

from .support.files import files_in
from .support.recording import CLOCK
from .support.shell import finish, wait_until
from .support.stored import StoredRecording, at

MIB = 1 << 20


def room_taken(folder):
    """As du has it. Files come and go meanwhile, which it would complain of."""
    return int(subprocess.run(["du", "-sB1", folder], capture_output=True, text=True).stdout.split()[0])


def log_of(daemon):
    return (daemon.session_dir / "samples/oprofiled.log").read_text()


def generation(daemon):
    """Inodes come again, but not with the same time of birth."""
    return subprocess.run(["stat", "--format=%i %.9W", daemon.session_dir / "samples/current"], check=True,
                          capture_output=True).stdout


def distinct_copy(program, path, size=0):
    shutil.copy(program, path)
    with open(path, "ab") as file:
        file.write(path.name.encode() + os.urandom(size))
    return path


@pytest.mark.sanitized
def test_compaction_changes_no_count_and_reports_see_it_whole(daemon, cgroup, basic, unit):
    daemon.control(f"--cgroup={cgroup.name}", "-c", 16, "--coarsen=1s,1d", "--separate=kernel", CLOCK,
                   "--start")
    inside = cgroup.enter(daemon.shell)
    generations = set()
    totals = []

    def run_and_report():
        with inside.start(basic, unit) as process:
            while process.poll() is None:
                report = daemon.shell.run("opreport", daemon.option, "--format=json")
                assert "damaged" not in report.stderr and "cut short" not in report.stderr
                generations.add(generation(daemon))
            finish(process)
        daemon.control("--dump")
        totals.append(daemon.report()["samples"])
        os.kill(daemon.pid(), signal.SIGHUP)  # A new recording begins by compacting those before it.
        return len(generations) > 3

    inside.run(basic, unit)
    daemon.control("--dump")
    wait_until(run_and_report, "it has been compacted several times")
    daemon.control("--shutdown")
    report = daemon.report("-l", basic)
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    own = sum(row["weight"] for row in report.rows if row["symbol"] in ("hot75", "hot25"))
    assert own == pytest.approx((len(totals) + 1) * 4 * unit * 1e6, rel=0.15)
    assert totals == sorted(totals)
    assert report.warnings() == {}
    assert ";main;outer;hot75 " in daemon.shell.run("opreport", daemon.option, "--format=folded").stdout
    assert sorted(os.listdir(daemon.session_dir / "samples")) == ["current", "oprofiled.log"]


@pytest.mark.sanitized
def test_brief_tasks_are_folded_and_still_counted(daemon, cgroup):
    daemon.control(f"--cgroup={cgroup.name}", "--coarsen=1s,1d", "--start")
    cgroup.enter(daemon.shell).run("/bin/sh", "-c", "for i in $(seq 200); do /bin/true; done; :")

    def copies_of_true():
        return [task["folded"] or 1 for task in daemon.report("--tree")["tasks"] if task["comm"] == "true"]

    def are_folded():
        # The next compaction waits until the session has grown by a quarter, which an idle one is slow to do.
        cgroup.enter(daemon.shell).run("/bin/sh", "-c", "for i in $(seq 20); do /bin/false; done; :")
        return len(copies_of_true()) <= 2

    daemon.control("--dump")
    wait_until(are_folded, "they are folded")
    assert sum(copies_of_true()) == 200


def test_max_age_drops_the_old_and_keeps_the_ancestors_of_the_rest(daemon, cgroup, basic, workloads, unit):
    early = distinct_copy(basic, daemon.shell.home / "early")
    daemon.control(f"--cgroup={cgroup.name}", "--max-age=5s", "--start")
    assert "Max age: 5s" in daemon.status()
    launcher = distinct_copy("/bin/sh", daemon.shell.home / "launcher")
    script = f"{early} 50; exec 3<&0; WORKLOAD_WAITS=1 {basic} {unit} <&3 &"
    with cgroup.enter(daemon.shell).start(launcher, "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        daemon.control("--dump")
        kept = daemon.session_dir / "images" / hashlib.sha256(early.read_bytes()).hexdigest()
        wait_until(lambda: "kept images" in log_of(daemon) and not kept.exists(), "its copy is dropped")
        finish(process, stdin="\n")
    daemon.control("--shutdown")

    report = daemon.report("--tree")
    assert "early" not in [task["comm"] for task in report["tasks"]]
    assert report.task(comm=basic.name)["creator"] == report.task(comm="launcher")["id"]
    assert "pruned" in report.warnings()
    assert "hot75" in daemon.report("-l", basic).values("symbol")
    assert "to keep within --max-age=5s" in log_of(daemon)


def test_max_size_holds_throughout_and_spares_other_sessions(daemon, cgroup, basic, scale):
    bound = 24 * MIB
    inside = cgroup.enter(daemon.shell)
    daemon.control(f"--cgroup={cgroup.name}", "--max-size=24 MiB", "--start")
    saved = distinct_copy(basic, daemon.shell.home / "saved", MIB)
    inside.run(saved, 30)
    daemon.control("--save=before")
    saved.unlink()
    theirs = daemon.session_dir / "samples/theirs/{root}/bin/ls"
    theirs.mkdir(parents=True)
    (theirs / "CPU_CLK_UNHALTED.100000.0.all.all.all").write_bytes(b"DAE\n" * 100)
    untouchable = (files_in(daemon.session_dir / "samples/before"), files_in(theirs))

    for number in range(50 * scale):
        program = distinct_copy(basic, daemon.shell.home / f"build{number}", MIB)
        inside.run(program, 30)
        daemon.control("--dump")
        program.unlink()
        assert room_taken(daemon.session_dir) <= bound
    daemon.control("--shutdown")

    assert bound / 3 < room_taken(daemon.session_dir) <= bound
    report = daemon.report("-l")
    named = {row["image"] for row in report.rows if row["symbol"] == "hot75"}
    assert len(named) >= 5
    assert str(daemon.shell.home / "build0") not in report.values("image")
    assert "to keep within --max-size=24MiB" in log_of(daemon)
    assert (files_in(daemon.session_dir / "samples/before"), files_in(theirs)) == untouchable
    assert "hot75" in daemon.report("-l", "session:before").values("symbol")


@pytest.mark.sanitized
def test_an_image_that_cannot_fit_keeps_its_function_names(recorder, basic):
    program = distinct_copy(basic, recorder.home / "large", 8 * MIB)
    assert f"need the original files: {program}" in recorder.run("operf", "--max-size=8M", program, 50).stderr
    assert room_taken(recorder.home / "oprofile_data") <= 8 * MIB
    assert "hot75" in recorder.report("-l", program).values("symbol")
    program.unlink()
    report = recorder.report("-l", program)
    assert "hot75" in report.values("symbol")
    assert "--max-size" in report.warnings()["no-lines"]


@pytest.mark.sanitized
def test_old_images_make_way_for_a_new_one_whose_program_has_ended(unprivileged_recorder, basic):
    shell = unprivileged_recorder
    for run in range(5):
        program = distinct_copy(basic, shell.home / f"build{run}", 5 * MIB)
        shell.run("operf", "--append", "--max-size=16M", program, 30)
        program.unlink()
        report = shell.report("-l", program)
        assert "hot75" in report.values("symbol") and "no-lines" not in report.warnings()
        assert room_taken(shell.home / "oprofile_data") <= 16 * MIB


def test_pruning_keeps_the_function_tables_that_are_needed(recorder, basic):
    early, late = (distinct_copy(basic, recorder.home / name) for name in ("early", "late"))
    recorder.run("operf", "--max-image-size=0", early, 30)
    recorder.run("operf", "--max-image-size=0", "--max-age=1h", "--coarsen=1s,1d", "sh", "-c",
                 f"{late} 30; rm {early} {late}; sleep 1.1")
    current = recorder.home / "oprofile_data/samples/current"
    before = current.stat().st_ino
    with recorder.start("operf", "--append", "--max-age=1h", "--coarsen=1s,1d", "cat") as operf:
        wait_until(lambda: current.stat().st_ino != before, "it has been compacted")
        finish(operf)
    assert "hot75" in recorder.report("-l", late).values("symbol")
    assert "hot75" in recorder.report("-l", "session:previous", early).values("symbol")


def test_a_later_run_prunes_what_earlier_ones_left(recorder, basic, current):
    old = StoredRecording(current, at("2020-01-01T00:00:00"))
    old.window(1, {"early": 100}, task=old.task("early", pid=7, end=1))
    old.finish()
    assert recorder.report().values("image") == {"early"}
    recorder.run("operf", "--append", "--max-age=1h", CLOCK, basic, 30)
    images = recorder.report().values("image")
    assert str(basic) in images and "early" not in images


def test_the_log_is_bounded_too(daemon, cgroup):
    daemon.control(f"--cgroup={cgroup.name}", "--start", "--max-size=1M")
    log = daemon.session_dir / "samples/oprofiled.log"
    with open(log, "a") as file:
        file.write("old line\n" * 2000)
    wait_until(log.with_suffix(".log.1").exists, "it is rotated")
    daemon.control("--shutdown")
    assert "old line" in log.with_suffix(".log.1").read_text()
    assert "stopped" in log_of(daemon) and "old line" not in log_of(daemon)


def test_the_daemon_is_bounded_unless_told_otherwise(daemon):
    daemon.control("--frequency=500")
    daemonrc = daemon.shell.home / ".oprofile/daemonrc"
    assert "MAX_SIZE=1GiB\n" in daemonrc.read_text()
    daemon.control("--max-size=None")
    assert "Max size: none" in daemon.status()


@pytest.mark.parametrize("option", ["--max-size=500", "--max-size=big", "--max-size=-1G", "--max-age=1h30",
                                    "--max-age=1ms", "--coarsen=1d,10m", "--coarsen=10m"])
def test_a_bad_bound_is_refused(shell, option):
    assert option.split("=")[0] in shell.refusal("operf", option, "/bin/true")
