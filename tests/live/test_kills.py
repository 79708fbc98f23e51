"""SIGKILL at any moment costs two seconds of samples at most, and leaves nothing in the next start's way."""

import collections
import concurrent.futures
import contextlib
import os
import random
import signal
import tempfile
import time
from pathlib import Path

import pytest

from .support.cgroup import Cgroup
from .support.daemon import Daemon
from .support.report import weight_of
from .support.shell import Shell, await_line, finish, wait_until

# Every oprofiled and operf that is killed at random gets these.
RECORDER_FLAGS = ["--coarsen=1s,1d", "--max-age=1d"]

LANES = 10
KILLS_IN_A_LANE = 10
MOST_LOST_NS = 2 * 10**9

Step = collections.namedtuple("Step", "began ended cpu_ns")


def leftovers(folder):
    return [path for path in folder.rglob("*")
            if path.name.startswith(".") or path.name in ("lock", "control")]


class Lane:
    """One session folder, whose recorders are killed one after another. Each method is one kill."""

    def __init__(self, shell, cgroup, workload, seed):
        self.shell = shell
        self.inside = cgroup.enter(shell)
        self.cgroup = cgroup
        self.workload = workload
        self.random = random.Random(seed)
        self.daemon = Daemon(shell, shell.home / "session")
        self.runs = 0
        self.done = {}
        self.owed = set()  # The steps that the sessions must hold.
        self.steps_checked = 0

    def next_workload(self):
        self.runs += 1
        return self.workload, f"run{self.runs}"

    def start_daemon(self):
        return self.shell.start("oprofiled", self.daemon.option, "--foreground", "--start",
                                f"--cgroup={self.cgroup.folder}", *RECORDER_FLAGS)

    def start_operf(self):
        return self.inside.start("operf", self.daemon.option, "--append", *RECORDER_FLAGS,
                                 *self.next_workload())

    def let_it_run(self):
        time.sleep(self.random.uniform(2.1, 3.6))

    def kill(self, process):
        killed_at = time.monotonic_ns()
        process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
        return killed_at

    def note_progress(self, process, sampled_from, killed_at):
        for line in process.communicate()[0].splitlines():
            name, *numbers = line.split()
            step = self.done[name] = Step(*map(int, numbers))
            if sampled_from <= step.began and step.ended <= killed_at - MOST_LOST_NS:
                self.owed.add(name)

    def starting_daemon(self):
        with self.start_daemon() as daemon:
            time.sleep(self.random.uniform(0, 1) ** 2)
            self.kill(daemon)
        self.check()

    def starting_operf(self):
        with self.start_operf() as operf:
            time.sleep(self.random.uniform(0, 1) ** 2)
            self.note_progress(operf, 0, self.kill(operf))
        self.check()

    def running_operf(self):
        with self.start_operf() as operf:
            await_line(operf, "Profiler started")
            self.let_it_run()
            self.note_progress(operf, 0, self.kill(operf))
        self.check(is_cut_short=True)

    @contextlib.contextmanager
    def doomed_daemon(self):
        """Gives one that has been recording for a while, and kills it afterwards."""
        with self.start_daemon() as daemon:
            await_line(daemon, "started, pid")
            with self.inside.start(*self.next_workload()) as workload:
                self.let_it_run()
                yield daemon
                self.note_progress(workload, 0, self.kill(daemon))

    def running_daemon(self):
        with self.doomed_daemon():
            pass
        self.check(is_cut_short=True)

    def changing_session(self):
        action = self.random.choice([f"--save=saved{self.runs}", "--reset"])
        with contextlib.ExitStack() as controls:
            with self.doomed_daemon():
                control = controls.enter_context(self.shell.start("opcontrol", self.daemon.option, action))
                time.sleep(self.random.uniform(0, 0.5) ** 2)
                if self.random.random() < 0.5:
                    control.kill()
                    self.daemon.control("--dump")
            control.communicate()
        if action == "--reset":
            self.owed &= set(self.weights(self.saved_sessions()))
        self.check()

    def saved_sessions(self):
        return [path.name for path in self.daemon.session_dir.glob("samples/saved*")]

    def weights(self, sessions):
        weights = collections.Counter()
        if sessions:
            self.report = self.daemon.report("--group-by=thread", "session:" + ",".join(sessions))
            for row in self.report.rows:
                weights[row["comm"]] += row["weight"]
        return weights

    def check(self, is_cut_short=False):
        manifest = self.daemon.session_dir / "samples/current/manifest"
        has_begun = manifest.exists() and manifest.stat().st_size > 0
        weights = self.weights(self.saved_sessions() + ["current"] * has_begun)
        assert {name for name in self.owed if weights[name] == 0} == set()
        spent = sum(self.done[name].cpu_ns for name in self.owed)
        assert sum(weights[name] for name in self.owed) == pytest.approx(spent, rel=0.2, abs=20e6)
        self.steps_checked += len(self.owed)
        if is_cut_short:
            last = max(self.report["recordings"], key=lambda recording: recording["start_time_ns"])
            assert last["state"] == "cut-short" and "cut-short" in self.report.warnings()

    def run(self, kills):
        moments = [self.starting_daemon, self.starting_operf, self.running_daemon, self.running_operf,
                   self.changing_session] * (kills // 5)
        self.random.shuffle(moments)
        for moment in moments:
            moment()
        self.daemon.record("/bin/true", settings=[f"--cgroup={self.cgroup.folder}"])
        self.check()
        assert leftovers(self.daemon.session_dir) == []
        return self.steps_checked


def test_a_hundred_kills_at_random_moments(shell, cgroup, workloads, scale):
    seed = int(os.environ.get("KILL_SEED", random.randrange(10**9)))
    print(f"KILL_SEED={seed}")
    with contextlib.ExitStack() as cleanup:
        lanes = []
        for number in range(LANES):
            own_cgroup = Cgroup()
            cleanup.callback(own_cgroup.remove)
            home = Path(tempfile.mkdtemp(dir=shell.home))
            lanes.append(Lane(Shell(shell.bindir, home), own_cgroup, workloads.build("steps.c"),
                              seed + number))
            cleanup.callback(lanes[-1].daemon.close)
        with concurrent.futures.ThreadPoolExecutor(LANES) as pool:
            checked = list(pool.map(lambda lane: lane.run(KILLS_IN_A_LANE * scale), lanes))
    assert sum(checked) > 10 * LANES


@pytest.mark.parametrize("successor", [["operf", "--append", "true"], ["opcontrol", "--save=next"]])
def test_whoever_comes_next_clears_away_what_a_kill_left(daemon, cgroup, successor):
    daemon.control(f"--cgroup={cgroup.folder}", "--start")
    os.kill(daemon.pid(), signal.SIGKILL)
    for name in ("images/.copying", "images/.draft.1.tmp", "samples/.discarded/manifest"):
        (daemon.session_dir / name).parent.mkdir(exist_ok=True)
        (daemon.session_dir / name).write_text("half")
    daemon.shell.run(successor[0], daemon.option, *successor[1:])
    assert leftovers(daemon.session_dir) == []


def test_a_start_straight_after_a_kill_waits_for_the_lock(daemon, cgroup):
    for _ in range(3):
        daemon.shell.run("/bin/sh", "-c", '[ ! -e "$1" ] || kill -KILL "$(cat "$1")"; shift; exec "$@"', "sh",
                         daemon.session_dir / "lock", daemon.shell.bindir / "oprofiled", daemon.option,
                         f"--cgroup={cgroup.folder}")
    daemon.control("--shutdown")
    assert [each["state"] for each in daemon.report()["recordings"]] == ["cut-short", "cut-short", "finished"]


def test_a_session_that_was_never_begun_is_not_saved(daemon):
    (daemon.session_dir / "samples/current").mkdir(parents=True)
    (daemon.session_dir / "samples/current/manifest").touch()
    assert "nothing to save" in daemon.control("--save=empty").stderr


def test_a_draft_of_daemonrc_is_cleared_away(daemon):
    daemon.control("--frequency=500")
    (daemon.shell.home / ".oprofile/.draft.1.tmp").write_text("FREQ")
    daemon.control("--frequency=600")
    assert os.listdir(daemon.shell.home / ".oprofile") == ["daemonrc"]


def test_samples_are_stored_while_a_dump_waits_for_a_slow_disk(daemon, cgroup, workloads, basic):
    slow = {"LD_PRELOAD": str(workloads.build("libslow_files.c", "-shared", "-fPIC")),
            "SLOW_FILES": ".copying"}
    with daemon.shell.start("oprofiled", daemon.option, "--foreground", "--start",
                            f"--cgroup={cgroup.folder}", env=slow) as process:
        await_line(process, "started, pid")
        cgroup.enter(daemon.shell).run(basic, 20)
        with daemon.shell.start("opcontrol", daemon.option, "--dump") as dump:
            cgroup.enter(daemon.shell).run(basic, 100)
            wait_until(lambda: weight_of(daemon.report().rows) > 400e6, "the samples are stored")
            assert dump.poll() is None
            process.stdin.close()
            finish(dump)
