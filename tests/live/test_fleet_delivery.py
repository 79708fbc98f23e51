"""Every sample reaches a fleet exactly once, whatever fails on the way."""

import contextlib
import itertools
import os
import shutil
import signal
import threading
import time

import pytest

from .support.cgroup import Cgroup
from .support.clickhouse import Fleet, running_shards, serving
from .support.daemon import Daemon
from .support.fleet import assert_same_counts, assert_same_json, new_host, sessions_of
from .support.recording import CLOCK
from .support.shell import await_line, finish, wait_until
from .support.stored import SECOND, StoredRecording

HOUR = 3600 * SECOND


def samples_in(shell, selector):
    with shell.start("opreport", "--format=csv", selector, "event:cpu-clock") as process:
        rows = process.communicate()[0].splitlines()[1:]
    return sum(int(row.split(",")[0]) for row in rows)


def last_hour():
    return (time.time_ns() // HOUR - 2) * HOUR


def stored(folder, windows, start=None, finished=True, **options):
    """A recording whose windows are each a length and a number of samples. It replaces the session."""
    shutil.rmtree(folder, ignore_errors=True)
    recording = StoredRecording(folder, start or last_hour(), **options)
    for length, samples in windows:
        recording.window(length, {"code": samples})
    if finished:
        recording.finish()
    return recording


class Host:
    """A daemon that samples a cgroup of its own, and compacts all the time."""

    def __init__(self, stack, shell, name):
        self.shell, self.cgroup = new_host(shell, name), Cgroup()
        stack.callback(self.cgroup.remove)
        self.daemon = Daemon(self.shell, self.shell.home / "session")
        stack.callback(self.daemon.close)
        self.daemon.control(f"--cgroup={self.cgroup.name}", "--wall", "--separate=kernel", CLOCK,
                            "--coarsen=2s,4s", "--start")
        self.pushers = stack.enter_context(contextlib.ExitStack())

    def start_pusher(self, *arguments):
        """And kills the one before."""
        self.pushers.close()
        self.pusher = self.pushers.enter_context(
            self.shell.start("oppush", self.daemon.option, "--interval=1s", "--timeout=2s", *arguments))


class FaultyNetwork:
    """Passes requests on to a shard. Those with samples meet each fault in turn."""

    def __init__(self, port):
        self.port, self.met, self.late = port, set(), []
        self.faults = itertools.cycle(["twice", "no reply", "late", "timeout", "error", None])

    def answer(self, request):
        fault = next(self.faults) if request.inserts_samples else None
        self.met.add(fault)
        if fault == "late":
            return self.late.append(request)
        reply = request.forward(self.port)
        time.sleep(4 if fault == "timeout" else 0)
        if fault == "twice":
            request.forward(self.port)
        return {"no reply": None, "error": (503, b"try later")}.get(fault, reply)


def assert_unchanged_by_late_requests_and_merges(shell, fleet, shards, network, local):
    for request in network.late:
        assert request.forward(shards[0].port)[0] == 200
        assert_same_counts(shell, fleet.selector, local)
    for shard in shards:
        shard.sql(f"OPTIMIZE TABLE {fleet.database}.minutes_local FINAL")
    assert_same_counts(shell, fleet.selector, local)


@pytest.mark.root
def test_three_daemons_through_kills_repeats_compactions_and_an_outage(shell, cgroup, basic):
    with running_shards() as shards, contextlib.ExitStack() as stack:
        fleet = Fleet(shards)
        network = FaultyNetwork(shards[0].port)
        shell.run("oppush", "--once", "--session-dir=none", *fleet.targets)
        url = f"{stack.enter_context(serving(network.answer))}/{fleet.database}"
        hosts = [Host(stack, shell, name) for name in ("one", "two", "three")]

        def work():
            for host in hosts:
                host.cgroup.enter(host.shell).run("/bin/sh", "-c", f"{basic} 25; sleep 0.1")

        def work_until_more_arrives():
            before = samples_in(shell, fleet.selector)
            wait_until(lambda: work() or samples_in(shell, fleet.selector) > before, "more samples arrive")

        for host in hosts:
            host.start_pusher(url)
        for host in hosts:
            work_until_more_arrives()
            host.start_pusher(url)
        # Each reload begins another recording, on either shard.
        wait_until(lambda: os.kill(hosts[0].daemon.pid(), signal.SIGHUP) or work() or work()
                   or (0 not in fleet.rows_by_shard() and len(network.met) == 6),
                   "both shards have met every fault")

        shards[1].kill()
        work()
        assert "is missing" in shell.refusal("opreport", fleet.selector)
        hosts[1].start_pusher(url)
        await_line(hosts[1].pusher, "oppush keeps trying")
        os.kill(hosts[2].daemon.pid(), signal.SIGKILL)
        shards[0].kill()
        work()
        for shard in shards:
            shard.start()
        for host in hosts[:2]:
            host.daemon.control("--shutdown")
        for host in hosts:
            host.start_pusher(*fleet.urls)
            await_line(host.pusher, "and following")

        local = sessions_of(*(host.daemon.session_dir for host in hosts))
        report = assert_same_counts(shell, fleet.selector, local)
        assert report.warnings()["cut-short"].startswith("on three: ")
        assert_unchanged_by_late_requests_and_merges(shell, fleet, shards, network, local)
        assert_same_json(shell, fleet.selector, local, "--inclusive", f"cgroup:{hosts[1].cgroup.name}")
        assert_same_json(shell, fleet.selector, local, "-l", "--group-by=cgroup")


@pytest.mark.root
def test_what_the_daemon_pruned_during_an_outage_is_counted(daemon, cgroup, fleet, basic):
    shell, inside = daemon.shell, cgroup.enter(daemon.shell)
    daemon.control(f"--cgroup={cgroup.name}", CLOCK, "--max-age=8s", "--start")
    inside.run(basic, 50)
    wait_until(lambda: fleet.push(shell, daemon.session_dir) and samples_in(shell, fleet.selector) >= 190,
               "the first run is sent")
    sent = samples_in(shell, fleet.selector)
    inside.run(basic, 25)
    daemon.control("--dump")
    before = daemon.report()["accounting"]
    wait_until(lambda: daemon.report()["samples"] == 0, "both runs are pruned")
    inside.run(basic, 10)
    daemon.control("--shutdown")

    unsent = before["stored"] + before["pruned"] - sent
    assert f"{unsent} samples were pruned before they could be sent" in fleet.push(shell, daemon.session_dir)
    report = shell.report(fleet.selector)
    assert (report["samples"], report["accounting"]["pruned"]) == (sent + daemon.report()["samples"], unsent)
    assert report.warnings()["pruned"].endswith(f"{os.uname().nodename} ({unsent})") and unsent > 90


def test_whole_recordings_that_were_pruned_are_counted(shell, current, fleet):
    start = last_hour()
    stored(current, [(60, 10), (60, 20)], start, finished=False)
    fleet.push(shell, "oprofile_data")
    shutil.rmtree(current)
    later = StoredRecording(current, start + HOUR, number=3)
    later.pruned(30 + 500, start + HOUR)
    later.window(1, {"code": 4})
    later.finish()
    for _ in range(2):
        fleet.push(shell, "oprofile_data")
        report = shell.report(fleet.selector)
        assert (report["samples"], report["accounting"]["pruned"]) == (34, 500)


def test_minutes_that_were_merged_into_an_hour_are_replaced(shell, current, fleet):
    start = last_hour()
    stored(current, [(20, 1)] * 31, start, finished=False)
    assert "sent 31 samples" in fleet.push(shell, "oprofile_data")
    assert shell.report(fleet.selector,
                        f"time:@{start // SECOND + 100}..@{start // SECOND + 330}")["samples"] == 12
    stored(current, [(3600, 180), (60, 3)], start)
    assert "sent 152 samples" in fleet.push(shell, "oprofile_data")
    assert_same_json(shell, fleet.selector, "session:current")
    assert_same_json(shell, fleet.selector, "session:current", f"time:@{start // SECOND + 3000}..+1m")
    assert "sent 0 samples" in fleet.push(shell, "oprofile_data")


def test_a_clock_that_is_set_back_and_a_session_across_midnight(shell, current, fleet):
    midnight = (time.time_ns() // (24 * HOUR) - 1) * 24 * HOUR
    recording = StoredRecording(current, midnight - 90 * SECOND)
    for number in range(1, 13):
        recording.window(30, {f"code{number % 3}": number}, wall=midnight - 90 * SECOND if number == 7
                         else None)
        fleet.push(shell, "oprofile_data")
    recording.finish()
    for span in ("-3d..", f"..@{midnight // SECOND - 50}", f"@{midnight // SECOND + 10}..+1s"):
        assert_same_json(shell, fleet.selector, "session:current", f"time:{span}")


def test_rows_that_no_window_covers_and_saved_sessions_are_sent(shell, current, fleet):
    stored(current.with_name("saved"), [(1, 5)], finished=False).rows("code", 7)
    stored(current, [], last_hour() + HOUR, finished=False).rows("code", 11)
    fleet.push(shell, "oprofile_data")
    shutil.copytree(current, shell.home / "copy/samples/current")
    fleet.push(shell, "copy", "--host=other")
    assert shell.report(fleet.selector)["samples"] == 23


@pytest.mark.root
def test_it_follows_each_run_of_operf_and_two_pushers_do_no_harm(shell, fleet, basic):
    with shell.start("oppush", "--session-dir=data", *fleet.targets) as one, \
            shell.start("oppush", "--session-dir=data", "--interval=1s", *fleet.targets) as other:
        await_line(one, "and following")
        await_line(other, "and following")
        total = 0
        for _ in range(3):
            shell.run("operf", "--session-dir=data", CLOCK, basic, 10)
            total += shell.report("--session-dir=data")["samples"]
            wait_until(lambda: samples_in(shell, fleet.selector) == total, "that run arrives")


@pytest.mark.root
def test_a_host_that_falls_silent_or_loses_samples_is_named(daemon, cgroup, fleet, current, basic):
    shell = daemon.shell
    recording = stored(current, [], finished=False, host="lossy")
    recording.window(1, {"code": 100}, lost=9)
    recording.finish()
    fleet.push(shell, "oprofile_data")
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    with shell.start("oppush", daemon.option, "--host=quiet", "--interval=1s", *fleet.targets):
        cgroup.enter(shell).run(basic, 10)
        wait_until(lambda: "quiet" in shell.report(fleet.selector, "--group-by=host").values("host"),
                   "it is heard")
    report = shell.report(fleet.selector)
    assert "these hosts lost samples: lossy (9)" in report.notices
    assert "lossy (" in report.warnings()["stopped-hosts"] and "quiet" not in report.warnings()[
        "stopped-hosts"]
    wait_until(lambda: "quiet (" in shell.report(fleet.selector).warnings().get("silent-hosts", ""),
               "it is named")

    stored(current, [(1, 1)], time.time_ns() - SECOND, host="alive")
    fleet.push(shell, "oprofile_data")
    recent = shell.report(fleet.selector, "time:-3s..", "--group-by=host")
    assert recent.values("host") == {"alive"} and "quiet (" in recent.warnings()["silent-hosts"]
    assert "silent-hosts" not in shell.report(fleet.selector, "host:alive").warnings()
    assert "fell silent" in shell.refusal("opreport", fleet.selector, "host:quiet", "time:-3s..")
    daemon.control("--shutdown")
    fleet.push(shell, daemon.session_dir, "--host=quiet")
    assert "silent-hosts" not in shell.report(fleet.selector).warnings()


def test_what_was_sent_keeps_its_labels(shell, current, fleet):
    recording = stored(current, [], finished=False)
    for version, windows in ((1, 4), (2, 3), (3, 20)):
        for _ in range(windows):
            recording.window(5, {"code": 10**version})
        fleet.push(shell, "oprofile_data", f"--label=version={version}")
    assert "keeps its host and labels" in fleet.push(shell, "oprofile_data", "--label=version=4")
    assert [shell.report(fleet.selector, f"label:version={version}")["samples"]
            for version in (1, 2, 3)] == [40, 300, 20000]
    assert_same_counts(shell, fleet.selector, "session:current")


@pytest.mark.root
def test_a_daemon_that_is_stopped_has_sent_all_and_a_second_pusher_adds_nothing(daemon, cgroup, fleet, basic):
    shell, local = daemon.shell, sessions_of(daemon.session_dir)
    daemon.control(f"--cgroup={cgroup.name}", CLOCK, "--start")
    with shell.start("oppush", daemon.option, "--interval=3s", "--label=by=service",
                     *fleet.targets) as service:
        await_line(service, "and following")
        for _ in range(2):
            wait_until(lambda: cgroup.enter(shell).run(basic, 50)
                       and "sent 0 " not in fleet.push(shell, daemon.session_dir),
                       "the second pusher has sent")
        daemon.control("--stop")
        total = daemon.report()["samples"]
        stopped = "SELECT count() FROM opkin.minutes FINAL WHERE state = 'stopped'"
        wait_until(lambda: fleet.sql(stopped) != [[0]] and samples_in(shell, fleet.selector) == total,
                   "the last windows arrive")
        assert assert_same_counts(shell, fleet.selector, local).warnings() == {}


@pytest.mark.root
def test_source_text_in_generated_names_stays_on_the_host(shell, fleet):
    module = "export function hot() { const s = 'PRIVATE'; let n = 0; while (n < 3e8) n++; return s + n; }"
    script = f"""console.log(process.pid); const pattern = new RegExp('(a|b)*' + process.argv[1] + 'x+$');
        for (let i = 0; i < 300; i++) pattern.test('ab'.repeat(300));
        import("data:text/javascript,{module}").then((module) => module.hot());"""
    result = shell.run("operf", shutil.which("node"), "--perf-basic-prof", "-e", script, "PRIVATE")
    os.unlink(f"/tmp/perf-{int(result.stdout)}.map")
    assert len([name for name in shell.report("-l").values("symbol") if "PRIVATE" in name]) >= 2
    fleet.push(shell, "oprofile_data")
    assert "PRIVATE" not in str(fleet.sql("SELECT * FROM opkin.frames"))
    names = shell.report(fleet.selector, "-l").values("symbol")
    assert "RegExp" in names and any(name.endswith("hot data:") for name in names)


def test_it_backs_off(shell, current):
    stored(current, [(1, 1)])
    times, enough = [], threading.Event()

    def fail(_):
        times.append(time.monotonic())
        if len(times) == 4:
            enough.set()
        return 503, b"busy"

    with serving(fail) as origin, shell.start("oppush", origin) as process:
        assert enough.wait(120)
        process.terminate()
        assert finish(process, status=-signal.SIGTERM).stderr.count("oppush keeps trying") == 1
    waits = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(wait >= least for wait, least in zip(waits, (0.5, 1, 2)))


def test_retention(shell, current, fleet):
    day = 24 * HOUR
    for age, name in ((40, "expired"), (9, "old"), (0, "current")):
        stored(current.with_name(name), [(1, age + 1)], last_hour() - age * day)
    assert "as the fleet keeps 30 days" in fleet.push(shell, "oprofile_data")
    assert shell.report(fleet.selector)["samples"] == 11
    shell.run("oppush", "--once", "--retention=1w", fleet.urls[-1])
    assert "as the fleet keeps 7 days" in fleet.push(shell, "oprofile_data")
    report = shell.report(fleet.selector, "time:-20d..")
    assert report["samples"] == 1 and "keeps nothing from before" in report.warnings()["expired"]
    for table in ("minutes", "stacks", "frames", "images", "contexts", "cgroups", "sources"):
        assert fleet.sql(f"SELECT uniqExact(day) FROM opkin.{table}") == [[1]]
