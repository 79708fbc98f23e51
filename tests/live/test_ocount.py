"""ocount's targets, layouts and refusals, with the events that every machine has."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from .support.counts import brief_counts
from .support.shell import ON_ONE_CPU, await_line, finish, perf_event_paranoid
from .support.terminal import at_terminal

UNIT = 5000
FAULTS = ["--brief-format", "--events=page-faults"]


def about(faults):
    """A program's start and end add a few."""
    return pytest.approx(faults + 200, abs=200)


@pytest.fixture(scope="module")
def faulting(workloads):
    return workloads.build("faulting_tasks.c")


def count_waiting(user, faulting, options):
    """Gives the counts, and the ids of the main thread and the two others."""
    with user.start_waiting(faulting, UNIT) as program:
        tids = [int(tid) for tid in os.listdir(f"/proc/{program.pid}/task")]
        with user.start("ocount", *FAULTS, *options(tids)) as ocount:
            await_line(ocount, "counting;")
            finish(program)
            return brief_counts(finish(ocount).stdout), tids


@pytest.mark.sanitized
def test_a_command_is_counted_with_its_threads_and_children(user, faulting):
    output = user.run("ocount", "-b", "-e", "PAGE-FAULTS,minor-faults:0:0:1", faulting, UNIT).stdout
    counts = brief_counts(output)
    assert counts == {"page-faults": about(7 * UNIT), "minor-faults:0:0:1": about(7 * UNIT)}


def test_the_long_layout(user, faulting):
    output = user.run("ocount", "-e", "faults", "-e", "cpu-clock", faulting, UNIT).stdout
    assert re.fullmatch(r"\nEvents were actively counted for (\d+ nanoseconds|\d+\.\d seconds)\.\n"
                        rf"Event counts \(actual\) for {faulting}:\n"
                        r"\tEvent        Count                    % time counted\n"
                        r"\tfaults       35,\d{3}                   100\.00\n"
                        r"\tcpu-clock    [\d,]+ +100\.00\n", output)


def test_the_clock_counts_cpu_time_and_not_sleep(user, basic):
    output = user.run("ocount", "-b", "-e", "cpu-clock", "sh", "-c", f"sleep 2; {basic} 50").stdout
    assert 200e6 <= brief_counts(output)["cpu-clock"] < 1500e6


def test_the_default_event_and_cycles_work_everywhere(user, default_event):
    assert brief_counts(user.run("ocount", "-b", "true").stdout)[default_event] > 0
    result = user.run("ocount", "-b", "-e", "CPU_CLK_UNHALTED", "true")
    is_clock = default_event == "cpu-clock"
    assert list(brief_counts(result.stdout)) == ["cpu-clock" if is_clock else "CPU_CLK_UNHALTED"]
    assert ("stands in for CPU_CLK_UNHALTED" in result.stderr) == is_clock


def test_a_process_is_reported_once_it_has_exited(user, faulting):
    counts, _ = count_waiting(user, faulting, lambda tids: ["-p", f"{tids[0]},{tids[0]}"])
    assert counts == {"page-faults": about(7 * UNIT)}


@pytest.mark.sanitized
def test_each_thread_has_a_row_that_includes_what_it_starts(user, faulting):
    counts, tids = count_waiting(user, faulting, lambda tids: ["-t", "-p", tids[0]])
    assert counts == {(tid, "page-faults"): about(units * UNIT) for tid, units in zip(tids, (4, 1, 2))}


def test_a_thread_list_counts_only_those(user, faulting):
    counts, _ = count_waiting(user, faulting, lambda tids: ["-r", f"{tids[0]},{tids[2]}"])
    assert counts == {"page-faults": about(2 * UNIT)}


@pytest.mark.alone  # Other tests' faults would pass for its own.
@pytest.mark.root
@pytest.mark.parametrize("whole", [True, False])
def test_cpus_are_counted_until_a_signal(shell, faulting, whole):
    cpu = ON_ONE_CPU[-1]
    with shell.start("ocount", *FAULTS, "-c", *(["-s"] if whole else ["-C", f"{cpu}-{cpu},{cpu}"])) as ocount:
        await_line(ocount, "counting;")
        shell.run(*ON_ONE_CPU, faulting, UNIT)
        ocount.send_signal(signal.SIGINT)
        counts = brief_counts(finish(ocount).stdout)
    assert len(counts) == (os.cpu_count() if whole else 1)
    assert counts[cpu, "page-faults"] >= 7 * UNIT


@pytest.mark.alone  # It needs idle time.
@pytest.mark.root
def test_the_clock_of_a_cpu_leaves_out_idle_time(shell):
    def idle_seconds():
        words = Path("/proc/stat").read_text().split()
        return (int(words[4]) + int(words[5])) / os.sysconf("SC_CLK_TCK")

    start = time.monotonic()
    with shell.start("ocount", "-b", "-s", "-e", "cpu-clock") as ocount:
        await_line(ocount, "counting;")
        idle = idle_seconds()
        time.sleep(0.5)
        idle = idle_seconds() - idle
        ocount.send_signal(signal.SIGINT)
        busy = brief_counts(finish(ocount).stdout)["cpu-clock"] / 1e9
    assert busy + idle <= (time.monotonic() - start + 0.04) * os.cpu_count()


def test_intervals_add_up_to_the_whole(user, faulting):
    script = f"{faulting} {UNIT}; sleep 0.5; {faulting} {UNIT}"
    output = user.run("ocount", *FAULTS, "-i", "100", "sh", "-c", script).stdout
    first, *rounds = re.split(r"\ntimestamp,\d+\.\d(?=\n)", output)
    assert first == "" and len(rounds) > 1
    total = sum(brief_counts(text)["page-faults"] for text in rounds)
    assert 14 * UNIT <= total < 14 * UNIT + 1000


def test_a_number_of_intervals_ends_it(user, faulting):
    with user.start_waiting(faulting, UNIT) as program:
        result = user.run("ocount", "-e", "page-faults", "-i", "120:3", "-t", "-r", program.pid)
    assert "each will be 100 ms" in result.stderr
    assert result.stdout.count("\nCurrent time (seconds since epoch): ") == 3
    table = rf"\tThread +Event .*\n\t{program.pid} +page-faults +\d+ +100.00\n"
    assert len(re.findall(table, result.stdout)) == 3


def test_the_command_keeps_its_output_and_status(user):
    result = user.run("ocount", *FAULTS, "-V", "-f", "counts", "sh", "-c", "cat; exit 3",
                      stdin="in", status=3)
    assert result.stdout == "in"
    assert "exited with status 3" in result.stderr and "page-faults: type 1, config 0x2" in result.stderr
    assert brief_counts((user.home / "counts").read_text())["page-faults"] > 0
    assert "cannot run missing" in user.refusal("ocount", "-e", "cpu-clock", "missing", status=127)


def test_a_signal_goes_to_the_command_and_counts_are_still_given(user, faulting):
    with user.start_waiting("ocount", *FAULTS, faulting, UNIT) as ocount:
        ocount.terminate()
        ocount.wait()
        assert brief_counts(finish(ocount, status=128 + signal.SIGTERM).stdout)["page-faults"] > 0


@pytest.mark.parametrize("arguments, cause", [
    ("", "nothing to count"),
    ("-s touch ran", "more than one"),
    ("-t touch ran", "--process-list or --thread-list"),
    ("-c -p 1", "--system-wide or --cpu-list"),
    ("-C 3-1", "rising ranges"),
    ("-C 60000", "not online"),
    ("-p 1,x", "not a valid value"),
    ("-p 2147483647", "No such process"),
    ("-r 2147483647", "No such process"),
    ("-i 100:0 touch ran", "number of intervals"),
    ("-e page-fault touch ran", "Did you mean page-faults?"),
    ("-e CPU_CLK_UNHALTED:100000:0:1:1 touch ran", "without a count"),
    ("-e CPU_CLK_UNHALTED:100000 touch ran", "takes no count"),
    ("-e cpu-clock:0:0:1 touch ran", "apart"),
    ("-f missing/counts touch ran", "cannot write to missing/counts"),
])
def test_a_refusal_runs_nothing_and_keeps_the_output_file(recorder, arguments, cause):
    (recorder.home / "counts").write_text("earlier")
    assert cause in recorder.refusal("ocount", "-f", "counts", *arguments.split())
    assert (recorder.home / "counts").read_text() == "earlier"
    assert not (recorder.home / "ran").exists()


def test_a_thread_is_not_taken_for_a_process(recorder, faulting):
    with recorder.start_waiting(faulting, UNIT) as program:
        assert "--thread-list" in recorder.refusal("ocount", "-p", os.listdir(f"/proc/{program.pid}/task")[1])


@pytest.mark.root
def test_without_root_what_is_left_out_is_said(unprivileged_recorder):
    if perf_event_paranoid() != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    user = unprivileged_recorder
    assert "only user space is counted for page-faults" in user.run("ocount", *FAULTS, "true").stderr
    assert "perf_event_paranoid=1" in user.refusal("ocount", "-e", "context-switches", "true")
    assert "perf_event_paranoid=0" in user.refusal("ocount", "-s")
    assert "another user's" in user.refusal("ocount", "-p", os.getpid())


def test_a_terminal_gets_a_summary_unless_events_or_a_layout_are_chosen(user):
    command = ("/usr/bin/python3", "-c", "bytearray(b'x') * 10**7; sum(range(10**7)); exit(3)")
    seen = at_terminal(user, "ocount", *command, status=3)

    def seconds(name):
        number, unit = re.search(rf"([\d.]+) (m?s)  {name}", seen).groups()
        return float(number) / (1000 if unit == "ms" else 1)
    assert seconds("cpu-clock") == pytest.approx(seconds("user") + seconds("system"), rel=0.3)
    busy = float(re.search(r"([\d.]+) CPUs busy", seen)[1])
    assert busy == pytest.approx(seconds("cpu-clock") / seconds("elapsed"), abs=0.02)
    assert int(re.search(r"([\d,]+)  page-faults", seen)[1].replace(",", "")) > 500
    assert ("  context-switches" in seen) != ("run as root for them" in seen)
    for options in (["-e", "default"], ["-i", "1000"]):
        assert "Event counts (actual)" in at_terminal(user, "ocount", *options, "true")
    assert len(brief_counts(at_terminal(user, "ocount", "-b", "true"))) == 1
    assert "page-faults" not in user.run("ocount", "true").stdout
