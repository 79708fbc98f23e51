"""optop and opreport --tui, as seen in tmux."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from .support.report import assert_near, shares_of
from .support.shell import wait_until
from .support.tmux import tmux_shell

KEYS = ("f functions", "q quit")


@pytest.fixture
def tmux(shell):
    with tmux_shell(shell.bindir, shell.home) as tmux:
        yield tmux


@pytest.fixture
def stored(tmux, copy_recording, basic, unit):
    """The view of a recording of basic.c."""
    copy_recording("-g", basic, unit)
    tmux.start("opreport", "--tui")
    tmux.wait_for("hot75", *KEYS)
    return tmux


@pytest.fixture
def two_programs(tmux, copy_recording, workloads, basic, unit):
    """basic takes 4 units, and then many_stacks takes 2."""
    copy_recording("-g", "sh", "-c", f"{basic} {unit}; {workloads.build('many_stacks.c')} {2 * unit}; :")
    tmux.start("opreport", "--tui")
    tmux.wait_for("hot75", " leaf ")
    return tmux


def rows_of(screen):
    """The self and total shares of each function or task, in the screen's order."""
    rows = re.findall(r"^( {6}|[ \d.]{5}%) ([ \d.]{5})%  +(\S+)", screen, re.MULTILINE)
    return {name: (float(own.strip(" %") or 0), float(total)) for own, total, name in reversed(rows)}


def first_row(screen):
    return list(rows_of(screen))[-1]


def samples_on(screen):
    return int(re.search(r"(\d+) samples", screen)[1])


def select(tmux, text):
    tmux.press("/")
    tmux.type(text)
    tmux.wait_for(f"/{text}", without="Search:")


def test_functions_have_the_shares_of_the_reports(stored, shell):
    screen = stored.screen()
    report = shell.report("-l")
    assert samples_on(screen) == sum(row["samples"] for row in report.rows)
    assert " 0 lost" in screen.splitlines()[0]
    assert "basic" in screen.splitlines()[0]
    assert first_row(screen) == "hot75"
    shares = shares_of(report.rows, "symbol")
    assert_near({name: rows_of(screen)[name][0] for name in ("hot75", "hot25")},
                {name: shares[name] for name in ("hot75", "hot25")}, within=0.06)

    stored.press("o")
    screen = stored.wait_for("by total$")
    assert first_row(screen) not in ("hot75", "hot25")
    assert rows_of(screen)["outer"][1] > 95


def test_callers_and_callees_are_followed_and_escape_goes_back(stored):
    stored.press("c")
    stored.wait_for(r"Calls of hot75", r"Callers\n.*% +outer .*\nItself\n.*% +hot75 ")
    stored.press("Up", "Up", "Enter")
    screen = stored.wait_for(r"Calls of outer", r"Callers\n.*% +main ", r"Callees\n.* hot75 .*\n.* hot25 ")
    assert_near({name: rows_of(screen)[name][1] for name in ("hot75", "hot25")},
                {"hot75": 75, "hot25": 25}, within=5)
    stored.press("Escape")
    stored.wait_for("Calls of hot75")
    stored.press("Escape")
    stored.wait_for("Functions by self")


def test_recursion_is_counted_once(tmux, copy_recording, workloads, unit):
    copy_recording("-g", workloads.build("many_stacks.c"), 4 * unit)
    tmux.start("opreport", "--tui")
    rows = rows_of(tmux.wait_for("step0"))
    # The chance that twelve calls at random include it.
    assert_near({"step0": rows["step0"][1]}, {"step0": 100 * (1 - (7 / 8) ** 12)}, within=7)


def test_source_and_assembly_open_at_the_hottest_line(stored, workloads):
    stored.press("s")
    stored.wait_for("Source of hot75", r"basic\.c", "spin")
    (line,) = stored.selected()
    share, number = line.split()[:2]
    assert int(number) == workloads.line_of("basic.c", "The loop of hot75")
    assert float(share.rstrip("%")) > 90

    stored.press("a")
    screen = stored.wait_for("Assembly of hot75", r"% +[\da-f]+: ")
    shares = [float(share) for share in re.findall(r"^ *([\d.]+)% +[\da-f]+: ", screen, re.MULTILINE)]
    assert sum(shares) > 90
    assert float(stored.selected()[0].split("%")[0]) == max(shares)


def test_the_flame_graph_has_the_widths_and_zooms(stored):
    stored.press("g")
    screen = stored.wait_for(r"^\|all", r"^\|basic", r"^\|main", r"^\|outer", r"^\|hot75 +\|hot25")
    assert 56 <= re.search(r"^\|hot75 +", screen, re.MULTILINE).end() - screen.index("|hot75") <= 64
    select(stored, "hot25")
    stored.press("Enter")
    stored.wait_for("zoomed", r"^\|hot25", r"^2\d\.\d% hot25 in ", without="hot75")


def test_a_name_that_is_cut_short_in_the_flame_graph_is_marked(stored):
    stored.command("resize-window", "-x", 20, "-y", 24)
    stored.press("g")
    stored.wait_for(r"^\|hot75 +\|hot?~$")


def test_a_task_filters_every_view_and_what_is_saved(two_programs, shell):
    tmux = two_programs
    tmux.press("t")
    screen = tmux.wait_for(r"sh \(\d+\).*\n.* basic \(\d+\).*\n.* many_stacks \(\d+\)")
    assert_near({name: rows_of(screen)[name][1] for name in ("sh", "basic", "many_stacks")},
                {"sh": 100, "basic": 66.7, "many_stacks": 33.3}, within=4)
    tmux.press("Down", "Down", "Enter")
    screen = tmux.wait_for(r"Functions by self \| many_stacks \(\d+\)", without="hot75")
    assert rows_of(screen)["leaf"][0] > 80
    tmux.press("g")
    tmux.wait_for(r"^\|many_stacks", without=r"\|basic")

    tmux.press("S")
    tmux.type("my folder")
    tmux.wait_for("Saved")
    shutil.move(shell.home / "oprofile_data", shell.home / "moved")
    saved = shell.report("-l", "archive:my folder")
    assert sum(row["samples"] for row in saved.rows) == samples_on(screen)
    assert saved.rows[0]["symbol"] == "leaf"
    tmux.press("x")
    tmux.wait_for(r"^\|basic")


def test_an_image_and_a_search_filter_the_functions(two_programs):
    tmux = two_programs
    select(tmux, "hot2")
    assert list(rows_of(tmux.screen())) == ["hot25"]
    tmux.press("i", "Escape")
    rows = rows_of(tmux.wait_for(r"by self \| basic *$", "hot75"))
    assert "leaf" not in rows
    assert rows["hot75"][0] + rows["hot25"][0] > 99
    tmux.press("/")
    tmux.type("no such thing")
    tmux.wait_for("Nothing here matches 'no such thing'")


def test_a_span_filters_and_a_bad_one_changes_nothing(tmux, recorder, basic):
    recorder.run("operf", "-g", "sh", "-c",
                 f"{basic} 50; sleep 3; date +%s >then; dd if=/dev/zero of=/dev/null count=300k")
    tmux.start("opreport", "--tui")
    whole = samples_on(tmux.wait_for("hot75"))
    tmux.press("p")
    tmux.type("teatime")
    assert samples_on(tmux.wait_for("teatime", "hot75", without="Span, such")) == whole
    tmux.press("p")
    tmux.type(f"@{(recorder.home / 'then').read_text().strip()}..")
    assert 0 < samples_on(tmux.wait_for(r"time:@\d+\.\.", without="hot75")) < whole


@pytest.mark.root
def test_waits_are_listed_with_their_wakers(tmux, workloads):
    tmux.start("optop", "--wall", workloads.build("waits.c"), 15)
    tmux.wait_for(r"\[ended\]", "compute")
    tmux.press("w")
    tmux.wait_for(r"sleep +subject +take_nap", r"lock +subject +take_lock\n.*\n.*woken by holder")


@pytest.mark.root
def test_the_assembly_of_a_wait_is_its_call(tmux, recorder):
    recorder.run("operf", "--wall", "/bin/sleep", 0.3)
    tmux.start("opreport", "--tui")
    tmux.wait_for("by ")
    tmux.press("w")
    tmux.wait_for(r"function\n.*sleep +sleep")
    tmux.press("a")
    assert ".byte" not in tmux.wait_for(r"100\.0% +[\da-f]+: +(call|bl).*nanosleep")


@pytest.mark.root
def test_a_wait_leads_to_its_callers_and_its_line(tmux, recorder):
    (recorder.home / "naps.py").write_text("import time\ndef nap():\n    time.sleep(0.5)\nnap()\n")
    recorder.run("operf", "--wall", "/usr/bin/python3", "naps.py")
    tmux.start("opreport", "--tui")
    tmux.wait_for("by self")
    tmux.press("w")
    tmux.wait_for(r"function\n.*sleep +python3 +nap")
    tmux.press("c")
    tmux.wait_for("samples of blocked", r"Callers\n.*% +<module>")
    tmux.press("s")
    tmux.wait_for(r"100\.0% +3 +time\.sleep")


@pytest.mark.root
def test_a_process_that_is_asleep_at_first_is_shown_when_it_works(tmux, shell, basic):
    with shell.start_waiting(basic, 1000000) as process:
        tmux.start("optop", "--wall", "--pid", process.pid)
        tmux.wait_for(" 0 samples of cpu-clock")
        print(file=process.stdin, flush=True)
        tmux.wait_for("samples of cpu-clock", "hot75")


def test_functions_of_one_name_are_told_apart(tmux, recorder, workloads):
    for name, ms in (("large", 600), ("small", 200)):
        (recorder.home / f"{name}.c").write_text(
            f'#include "burn.h"\nstatic KEEP void work(void) {{ BURN({ms}); }}\n'
            f"KEEP void {name}(void) {{ work(); NO_TAIL_CALL(); }}\n")
    (recorder.home / "main.c").write_text("void large(), small(); int main() { large(); small(); }\n")
    recorder.run("/usr/bin/gcc", "-O1", "-g", f"-I{workloads.sources}", "large.c", "small.c", "main.c")
    recorder.run("operf", "-g", "./a.out")
    tmux.start("opreport", "--tui")
    tmux.wait_for(r" work .*\n.* work ")
    tmux.press("Down", "c")
    tmux.wait_for(r"Callers\n.*% +small ", without=" large ")
    tmux.press("s")
    tmux.wait_for(r"small\.c$", r"BURN\(200\)")
    tmux.press("g")
    select(tmux, "work")
    tmux.press("n", "Escape")
    tmux.wait_for(r"^2\d\.\d% work in ", without="/work")


def test_no_more_is_saved_than_a_typed_subtree_or_span_shows(tmux, recorder, workloads, basic):
    now = "date +%s.%N >>times; sleep 1.2"
    recorder.run("operf", "-g", "sh", "-c",
                 f"{basic} 20; {now}; {workloads.build('many_stacks.c')} 80; sleep 1.2; {now}; {basic} 20; :")
    first, second = (int(float(word)) for word in (recorder.home / "times").read_text().split())
    for number, word in enumerate(("subtree:basic", f"time:..@{first}.999,@{second + 1}..")):
        tmux.start("opreport", "--tui", word)
        tmux.wait_for("by self")
        tmux.press("t", "Enter")
        shown = samples_on(tmux.wait_for(r"by self \| sh"))
        tmux.press("S")
        tmux.type(f"~/kept{number}")
        tmux.wait_for("Saved")
        tmux.press("q")
        tmux.wait_for("status=0")
        assert recorder.report("-l", f"archive:kept{number}")["samples"] == shown


def test_a_view_without_its_data_says_how_to_get_it(stored):
    stored.press("w")
    stored.wait_for("^Waits", "--wall")


def test_names_stay_text(tmux, copy_recording, workloads):
    copy_recording("-g", workloads.build("odd_names.c"), 30)
    tmux.start("opreport", "--tui")
    tmux.wait_for("=odd<i>;,'&name")
    tmux.press("t", "H")
    screen = tmux.wait_for("^Threads", "mred")
    for name in ("new\\x0aline", "\\x1b[31mred", 'café "q"', "</script><b>", "bad\\xff\\xfe"):
        assert name in screen


def test_it_follows_a_resize_and_always_shows_the_keys_and_losses(stored):
    for key in "ctgws!?f":
        stored.press(key)
        for columns, rows in ((10, 3), (1, 1), (200, 50), (80, 24)):
            stored.command("resize-window", "-x", columns, "-y", rows)
            if columns >= 80:
                stored.wait_for(rf"\A.{{{columns - 6}}}0 lost\n(.*\n){{{rows - 2}}}.*q quit\n\Z", *KEYS)
        stored.press("f")


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_no_color_leaves_out_the_colours(shell, copy_recording, basic, unit, no_colour):
    copy_recording("-g", basic, unit)
    with tmux_shell(shell.bindir, shell.home, NO_COLOR=no_colour) as tmux:
        tmux.start("opreport", "--tui")
        tmux.wait_for("hot75")
        tmux.press("g")
        tmux.wait_for(r"\|hot75")
        assert bool(re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", tmux.screen(styled=True))) != bool(no_colour)


def test_a_command_is_followed_to_its_end_with_its_output_and_status(tmux, recorder, basic, unit):
    tmux.start("optop", "sh", "-c", f"{basic} {unit}; echo operf: all >&2; printf done; exit 3")
    rows = rows_of(tmux.wait_for(r"\[ended with 3\]", "hot25"))
    assert_near({name: rows[name][0] for name in ("hot75", "hot25")}, {"hot75": 75, "hot25": 25}, within=5)
    tmux.press("q")
    tmux.wait_for(r"\Aoperf: all\ndonestatus=3$")
    assert sorted(os.listdir(recorder.home)) == ["tmp", "tmux"]
    assert os.listdir(recorder.home / "tmp") == []


def test_a_process_is_shown_live_and_can_be_frozen_and_saved(tmux, recorder, basic):
    with recorder.start(basic, 1000000) as process:
        tmux.start("optop", "--pid", process.pid)
        first = samples_on(tmux.wait_for(rf"\[live\] pid {process.pid}", "hot75"))
        wait_until(lambda: samples_on(tmux.screen()) > first, "it shows more samples")
        tmux.press("Space")
        frozen = tmux.wait_for(r"\[frozen\]")
        time.sleep(11)  # Longer than the span that it shows.
        assert tmux.screen() == frozen
        tmux.press("s")
        tmux.wait_for("The loop of hot75|spin")
        tmux.press("S")
        tmux.type("kept")
        tmux.wait_for("Saved")
        tmux.press("q")
        tmux.wait_for("status=0")
        assert process.poll() is None
    assert sum(row["samples"] for row in recorder.report("-l", "archive:kept").rows) == samples_on(frozen)


def test_a_cgroup_is_shown(tmux, shell, cgroup, basic, workloads):
    with cgroup.enter(shell).start(basic, 1000000), shell.start(workloads.build("many_stacks.c"), 1000000):
        tmux.start("optop", "--cgroup", cgroup.name)
        tmux.wait_for("hot75", r"\d{3} samples", without=" leaf ")
        tmux.press("t")
        assert list(rows_of(tmux.wait_for(r"basic \(\d+\)")))[0] == "basic"
        tmux.press("q")
        tmux.wait_for("status=0")


@pytest.mark.root
def test_the_machine_is_shown_without_any_set_up(tmux, shell, basic):
    with shell.start(basic, 1000000):
        tmux.start("optop", "--no-callgraph")
        tmux.wait_for(r"\[live\]", "samples")
        select(tmux, "hot75")
        tmux.wait_for(r"% +hot75 +basic")
        tmux.press("q")
        tmux.wait_for("status=0")
    assert sorted(os.listdir(shell.home)) == ["tmp", "tmux"]
    assert os.listdir(shell.home / "tmp") == []


def test_the_daemon_is_followed_and_left_running(tmux, daemon, cgroup, basic):
    daemon.control(f"--cgroup={cgroup.name}", "--start")
    tmux.start("optop", daemon.option)
    tmux.wait_for(*KEYS)
    with cgroup.enter(daemon.shell).start(basic, 1000000):
        tmux.wait_for(r"\[live\]", "hot75")
    tmux.press("q")
    tmux.wait_for("status=0")
    assert daemon.processes()
    tmux.start("optop", daemon.option)
    tmux.wait_for(r"\[live\]")
    daemon.control("--shutdown")
    tmux.wait_for(r"\[stale\]")


def processes_in(folder):
    def is_there(process):
        try:
            return (process / "cwd").resolve(strict=True) == folder
        except OSError:
            return False

    return {process.name for process in Path("/proc").glob("[0-9]*") if is_there(process)}


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV])
def test_however_it_ends_the_terminal_is_restored_and_nothing_is_left(tmux, recorder, basic, ending):
    tmux.type("ulimit -c 0; stty -g >before; echo ready=$?")
    tmux.wait_for("ready=0")
    usual = processes_in(recorder.home)
    tmux.start("optop", basic, 1000000)
    tmux.wait_for("hot75")
    assert tmux.variable("alternate_on") == "1"
    tmux.press(ending) if isinstance(ending, str) else os.kill(tmux.job(), ending)
    wait_until(lambda: processes_in(recorder.home) == usual, "its processes have ended")
    wait_until(lambda: [tmux.variable(name) for name in ("alternate_on", "cursor_flag")] == ["0", "1"],
               "the screen and the cursor are back")
    tmux.type("stty -g | cmp - before; echo same=$?")
    tmux.wait_for("same=0")
    assert os.listdir(recorder.home / "tmp") == []


def test_a_stopped_view_can_be_ended(stored):
    job = stored.job()
    stored.press("C-z")
    stored.wait_for("Stopped")
    os.kill(job, signal.SIGTERM)
    stored.type("bg; wait %1; echo ended=$?")
    stored.wait_for("ended=0")


@pytest.mark.parametrize("command, status, words", [
    (["optop", "./absent"], 127, "absent"),
    (["optop", "--pid=1", "ls"], 1, "only one of"),
    (["optop", "--events=nonsense", "ls"], 1, "nonsense"),
    (["optop", "--session-dir=absent"], 1, "absent"),
    (["opreport", "--tui"], 1, "operf"),
    (["opreport", "--tui", "--format=json"], 1, "--format"),
    (["env", "TERM=dumb", "optop", "true"], 1, "TERM"),
])
def test_errors_are_left_on_the_usual_screen(tmux, recorder, command, status, words):
    tmux.start(*command)
    assert words in tmux.wait_for(f"^status={status}$").replace("\n", "")
    assert tmux.variable("alternate_on") == "0"
    assert os.listdir(recorder.home / "tmp") == []


def test_a_pipe_is_refused(shell):
    assert "terminal" in shell.refusal("optop", "true")
    assert "terminal" in shell.refusal("opreport", "--tui")
