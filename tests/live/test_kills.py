"""SIGKILL at any moment costs two seconds of samples at most, and leaves nothing in the next start's way."""

import collections
import concurrent.futures
import contextlib
import os
import random
import re
import signal
import tempfile
from pathlib import Path

import pytest

from .support.cgroup import Cgroup
from .support.daemon import Daemon
from .support.recording import CLOCK
from .support.report import weight_of
from .support.shell import Shell, await_line, finish, wait_until

# Every oprofiled and operf that is killed in a lane gets these.
RECORDER_FLAGS = ["--coarsen=1s,1d", "--max-age=1d"]

LANES = 10
KILLS_IN_A_LANE = 10
# Two seconds, by a clock that stands still when the machine does: a step begins every 100 ms at the soonest.
MOST_LOST_STEPS = 20
STEPS_BEFORE_A_KILL = 24

# About how many of the calls that libkill_after.c counts are made in each.
CALLS_IN_A_START = 60  # With the compaction of earlier recordings.
CALLS_IN_A_WINDOW = 14
CALLS_IN_A_SAVE = 30

Step = collections.namedtuple("Step", "began ended cpu_ns")


def leftovers(folder):
    return [path for path in folder.rglob("*")
            if path.name.startswith(".") or path.name in ("lock", "control")]


def first_steps(workload):
    return [workload.stdout.readline() for _ in range(STEPS_BEFORE_A_KILL)]


def remaining_output(process):
    """Unlike communicate(), it keeps what readline() has buffered."""
    process.stdin.close()
    with process.stdout as output:
        return output.readlines()


class Lane:
    """One session folder, whose recorders are killed one after another. Each method is one kill."""

    def __init__(self, shell, cgroup, workloads, seed):
        self.shell = shell
        self.inside = cgroup.enter(shell)
        self.cgroup = cgroup
        self.workload = workloads.build("steps.c")
        self.killer = workloads.build("libkill_after.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE")
        self.random = random.Random(seed)
        self.daemon = Daemon(shell, shell.home / "session")
        self.trigger = shell.home / "count"
        self.runs = 0
        self.done = {}
        self.owed = set()  # The steps that the sessions must hold.
        self.stored = collections.Counter()  # The weight of each step at the last check.
        self.steps_checked = 0

    def next_workload(self):
        self.runs += 1
        return self.workload, f"run{self.runs}"

    def doomed(self, shell, most_calls, on_trigger=False):
        """A shell whose command is killed after one of that many calls."""
        self.trigger.unlink(missing_ok=True)
        trigger = [f"COUNT_ONCE_EXISTS={self.trigger}"] if on_trigger else []
        return shell.through("env", f"LD_PRELOAD={self.killer}", *trigger,
                             f"KILL_AFTER={self.random.randint(1, most_calls)}")

    def start_daemon(self, shell):
        return shell.start("oprofiled", self.daemon.option, "--foreground", "--start",
                           f"--cgroup={self.cgroup.folder}", "--events=cpu-clock", *RECORDER_FLAGS)

    def start_operf(self, shell):
        return shell.start("operf", self.daemon.option, "--append", CLOCK, *RECORDER_FLAGS,
                           *self.next_workload())

    def await_kill(self, process):
        """Gives its time, less all the time for which the process was kept waiting for a CPU."""
        status = process.wait(120)
        process.stdin.close()  # operf's command has its standard error too, and ends with its input.
        said = process.stderr.read()
        print(*process.args, f"\n{said}")
        assert status == -signal.SIGKILL, said
        time, delay = re.search(r"killed after \w+ at (\d+), delayed by (\d+)", said).groups()
        return int(time) - int(delay)

    def note_progress(self, lines, killed_at):
        steps = {name: Step(*map(int, numbers)) for name, *numbers in map(str.split, lines)}
        self.done |= steps
        for name, step in steps.items():
            if sum(step.ended <= later.began <= killed_at for later in steps.values()) > MOST_LOST_STEPS:
                self.owed.add(name)

    def starting_daemon(self):
        # Without a workload, it might never make that many calls.
        with self.inside.start(*self.next_workload()) as workload:
            with self.start_daemon(self.doomed(self.shell, CALLS_IN_A_START)) as daemon:
                self.await_kill(daemon)
            remaining_output(workload)
        self.check()

    def starting_operf(self):
        with self.start_operf(self.doomed(self.inside, CALLS_IN_A_START)) as operf:
            killed_at = self.await_kill(operf)
            self.note_progress(remaining_output(operf), killed_at)
        self.check()

    def running_operf(self):
        with self.start_operf(self.doomed(self.inside, CALLS_IN_A_WINDOW, on_trigger=True)) as operf:
            lines = first_steps(operf)
            self.trigger.touch()
            killed_at = self.await_kill(operf)
            self.note_progress(lines + remaining_output(operf), killed_at)
        self.check(is_cut_short=True)

    @contextlib.contextmanager
    def doomed_daemon(self, most_calls):
        """Enters once it has been recording for a while. Its calls count from the end, if not before."""
        with self.start_daemon(self.doomed(self.shell, most_calls, on_trigger=True)) as daemon:
            await_line(daemon, "started, pid")
            with self.inside.start(*self.next_workload()) as workload:
                lines = first_steps(workload)
                yield
                self.trigger.touch()
                killed_at = self.await_kill(daemon)
                self.note_progress(lines + remaining_output(workload), killed_at)

    def running_daemon(self):
        with self.doomed_daemon(CALLS_IN_A_WINDOW):
            pass
        self.check(is_cut_short=True)

    def changing_session(self):
        action = self.random.choice([f"--save=saved{self.runs}", "--reset"])
        if self.random.random() < 0.5:
            with self.doomed_daemon(CALLS_IN_A_SAVE):
                self.trigger.touch()
                self.daemon.control(action)
        else:
            with self.doomed_daemon(CALLS_IN_A_WINDOW):
                doomed = self.doomed(self.shell, 2)  # It asks for the status, and then for the action.
                doomed.run("opcontrol", self.daemon.option, action, status=-signal.SIGKILL)
                self.daemon.control("--dump")
        if action == "--reset":
            saved = self.weights(self.saved_sessions())
            self.owed &= set(saved)
            self.stored &= saved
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
        assert self.stored - weights == {}
        self.stored = collections.Counter({name: weights[name] for name in self.done})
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
        self.daemon.record("/bin/true", settings=[f"--cgroup={self.cgroup.folder}", CLOCK])
        self.check()
        assert leftovers(self.daemon.session_dir) == []
        return self.steps_checked


@pytest.mark.alone  # Its lanes fill the machine.
@pytest.mark.timeout(3600)
def test_a_hundred_kills_at_chosen_calls(shell, cgroup, workloads, scale):
    seed = int(os.environ.get("KILL_SEED", 1))
    print(f"KILL_SEED={seed}")
    with contextlib.ExitStack() as cleanup:
        lanes = []
        for number in range(LANES):
            own_cgroup = Cgroup()
            cleanup.callback(own_cgroup.remove)
            home = Path(tempfile.mkdtemp(dir=shell.home))
            lanes.append(Lane(Shell(shell.bindir, home), own_cgroup, workloads, LANES * seed + number))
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
                            f"--cgroup={cgroup.folder}", "--events=cpu-clock", env=slow) as process:
        await_line(process, "started, pid")
        cgroup.enter(daemon.shell).run(basic, 20)
        with daemon.shell.start("opcontrol", daemon.option, "--dump") as dump:
            cgroup.enter(daemon.shell).run(basic, 100)
            wait_until(lambda: weight_of(daemon.report().rows) > 400e6, "the samples are stored")
            assert dump.poll() is None
            process.stdin.close()
            finish(dump)
