"""Python's functions among the native ones."""

import collections
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from .support.conda import conda_python, versions
from .support.exports import export
from .support.pythons import DEBIAN, copy_of_python, unknown_python
from .support.recording import CLOCK, attached
from .support.report import annotated_lines
from .support.shell import finish, wait_until
from .support.stacks import (TRUNCATED, assert_all_start, assert_always_through, assert_answers_of_mixed_py,
                             folded, only, record_stacks, samples_under, through, whole)
from .support.waits import MS, wait_in, woken_share

pytestmark = pytest.mark.root

EVALUATOR = "_PyEval_EvalFrameDefault"


def pytest_generate_tests(metafunc):
    if "version" in metafunc.fixturenames:
        metafunc.parametrize("version", versions(metafunc.config, ["3.10", "debian", "3.14t"],
                                                 ["3.11", "3.12", "3.13", "3.13t", "3.14", "3.15", "debug"]))


@pytest.fixture
def python(version):
    return {"debian": DEBIAN, "debug": "/usr/bin/python3-dbg"}.get(version) or conda_python(version)


@pytest.fixture
def mixed(workloads, unit):
    return workloads.sources / "mixed.py", unit


@pytest.fixture
def shapes(workloads):
    return workloads.sources / "python_shapes.py"


@pytest.fixture
def recorded(copy_recording, mixed):
    copy_recording("-g", CLOCK, DEBIAN, *mixed)


def line_samples(shell, image):
    counts = collections.Counter()
    for row in shell.report("-l", "-d", "-g").rows:
        if os.path.basename(row["image"]) == image:
            counts[row["line"]] += row["samples"]
    return counts


def test_mixed_frames(recorder, workloads, python, mixed):
    stacks = record_stacks(recorder, python, *mixed)
    assert_answers_of_mixed_py(stacks)
    assert through(only(stacks, rf"outer|{EVALUATOR}"), "outer", EVALUATOR) == 0
    assert samples_under(recorder, "[python]") < 40  # On a busy machine, the interpreter's start-up.
    lines = line_samples(recorder, "mixed.py")
    assert lines[workloads.line_of("mixed.py", "The hot line")] > 0.97 * lines.total() > 300
    assert not recorder.report().warnings().keys() - {"low-coverage"}


def test_threads_generators_forks_and_reused_addresses(recorder, python, version, shapes, unit):
    stacks = record_stacks(recorder, "--frequency=2000", python, shapes, unit, "threads", "generators",
                           "coroutines", "forks", "churn", "odd_names", "deep", "lines")
    for thread in ("in_first_thread", "in_second_thread"):
        assert_always_through(only(stacks, r"(?:Thread\.)?(run)|in_.*_thread"), "run", thread)
    chain = r"generators|doubled|numbers|(?:<built-in |builtin_)(sum)(?:\W.*)?"
    # As a generator yields, 3.12 has for a few instructions no link to the frame that resumed it.
    yielding = collections.Counter({stack: count for stack, count in stacks.items()
                                    if version == "3.12" and {"generators", "[unknown]"} <= set(stack)})
    assert_all_start(only(yielding, chain + r"|\[unknown\]"),
                     *(("generators", "sum", "[unknown]", name) for name in ("doubled", "numbers")))
    assert yielding.total() < 0.15 * through(stacks, "generators")
    generators = only(stacks - yielding, chain)
    # Since 3.11, the call that makes a generator runs its first instruction.
    assert_all_start(generators, ("generators", "sum", "doubled", "numbers"), ("generators", "doubled"))
    assert generators["generators", "doubled"] < 10
    assert generators["generators", "sum", "doubled", "numbers"] > 20
    assert_always_through(only(stacks, r"coroutines|\w+er_task"), "coroutines", "outer_task", "inner_task")
    assert_always_through(stacks, "<module>", "forks", "in_child", least=unit)

    made = {stack: count for stack, count in only(stacks, r"(?:made|marker)_(\d+)").items() if stack[1:]}
    assert sum(made.values()) > unit and all(int(name) % 3 == int(marker) for name, marker in made)
    rows = [row for row in recorder.report("-l", "--inclusive")["inclusive"] if "made_" in row["symbol"]]
    assert len(rows) > 100 and all(row["symbol"][4:] == row["image"][4:] for row in rows)

    prefix = "" if version == "3.10" else "Größe."
    assert_always_through(only(stacks, "odd_names|.*__init__|.*计算"), "odd_names", f"{prefix}__init__",
                          f"{prefix}计算")
    assert through(stacks, "odd_names", '𠀀<b>"x', "spin") > 100
    deep = only(stacks, "deep|descend|spin")
    assert through(deep, "deep", *["descend"] * 301, "spin") == through(deep, "descend", "spin") > unit

    lines = line_samples(recorder, "far.py")
    assert sum(lines[number] for number in (3, 400, 20000)) > 0.97 * lines.total()
    assert min(lines[number] for number in (3, 400, 20000)) > 0.2 * lines.total()
    assert samples_under(recorder, "[python]") - yielding.total() < 0.01 * stacks.total()


def test_waits(recorder, python, version, shapes):
    recorder.run("operf", "--wall", python, shapes, 1300, "waits")
    report = recorder.report("--waits")
    nap = wait_in(report, "take_nap", "sleep")
    assert nap["weight"] == pytest.approx(1300 * MS, rel=0.03)
    assert woken_share(wait_in(report, "await_event", "lock"), symbol="set_event") > 0.95
    (forgotten,) = [wait for wait in report["waits"] if wait["symbol"] == "never_woken" and wait["idle"]]
    assert forgotten["weight"] > 1200 * MS


def test_a_wait_in_an_installed_program_belongs_to_it(recorder):
    package = recorder.home / "lib/python3.11/site-packages"
    package.mkdir(parents=True)
    (package / "tool.py").write_text("import threading\ndef serve(): threading.Event().wait(0.3)\n")
    recorder.run("operf", "--wall", "env", f"PYTHONPATH={package}", DEBIAN, "-c",
                 "import tool\ndef own(): tool.serve()\nown(); tool.serve()")
    report = recorder.report("--waits")
    for function in ("own", "serve"):
        assert wait_in(report, function, "lock")["weight"] == pytest.approx(300 * MS, rel=0.2)


def test_a_second_python_library_adds_no_frames(recorder, shapes, unit):
    stacks = only(record_stacks(recorder, DEBIAN, shapes, unit, "second_library"), "second_library|spin")
    assert_all_start(stacks, ("second_library", "spin"))
    assert stacks["second_library", "spin"] > 0.8 * unit


def test_an_unreadable_frame_is_not_passed_over(recorder, shapes, unit):
    stacks = only(record_stacks(recorder, DEBIAN, shapes, unit, "unreadable_frame"), "unreadable_frame")
    assert samples_under(recorder, "[python]") > 0.8 * unit and stacks["unreadable_frame",] < 0.1 * unit


def test_a_relative_that_exits_takes_no_names_with_it(recorder, shapes, unit):
    """Without ASLR, the kernel's side cannot tell the two runs apart."""
    stacks = record_stacks(recorder, "setarch", "-R", DEBIAN, shapes, unit, "runs_its_twin")
    assert through(stacks, "runs_its_twin", "spin") > 0.9 * unit


def test_code_that_is_compiled_again_has_its_own_lines(recorder, shapes, unit):
    stacks = record_stacks(recorder, DEBIAN, shapes, unit, "compiled_again")
    lines = line_samples(recorder, "<no file>")
    assert min(lines[11], lines[21]) > 0.35 * stacks.total()


def test_a_source_that_was_edited_before_attaching_is_noticed(recorder, shapes, unit):
    script = shutil.copy(shapes, recorder.home)
    with recorder.start_waiting(DEBIAN, script, unit, "when_asked") as python:
        os.utime(script)
        with attached(recorder, "-g", f"--pid={python.pid}") as operf:
            finish(python, stdin="\n")
            finish(operf)
    assert "newer than the code that was sampled" in recorder.run("opannotate", "--source").stderr


def test_a_stripped_python_has_its_built_in_functions(recorder, mixed):
    stacks = record_stacks(recorder, *copy_of_python(recorder.home, "python3"), *mixed)
    assert_answers_of_mixed_py(stacks)
    assert_always_through(stacks, "outer", "heavy", "<built-in sorted>", "<built-in sort>", "key")


def test_a_shared_library(recorder, workloads, mixed):
    prefix = conda_python("3.14t").parents[1]
    program = workloads.build("embeds_python.c", f"-L{prefix}/lib", "-lpython3.14t",
                              f"-Wl,-rpath,{prefix}/lib")
    stacks = record_stacks(recorder, "env", f"PYTHONHOME={prefix}", program, *mixed)
    assert_answers_of_mixed_py(stacks)
    assert_always_through(stacks, "main", "run_script", "<module>", "outer")


def test_a_program_with_python_built_in_keeps_its_own_frames(recorder, mixed):
    stacks = record_stacks(recorder, *copy_of_python(recorder.home, "server"), *mixed)
    assert through(only(stacks, "Py_RunMain|outer|key"), "Py_RunMain", "outer", "key") > 0.6 * stacks.total()
    assert through(stacks, "outer", EVALUATOR) == 0


def test_a_subinterpreter(recorder, shapes, unit):
    stacks = record_stacks(recorder, conda_python("3.14t"), shapes, unit, "subinterpreter")
    assert_always_through(only(stacks, "subinterpreter|inside"), "subinterpreter", "inside")


def test_an_unknown_version_gets_a_notice_and_no_guess(recorder, mixed):
    stacks = record_stacks(recorder, *unknown_python(recorder.home), mixed[0], 50)
    assert through(stacks, EVALUATOR) > 100 and through(stacks, "outer") == 0
    assert "not a known build" in recorder.report().warnings()["no-runtime-names"]


def test_it_says_what_gives_python_names(recorder, unprivileged_recorder, mixed):
    recorder.run("operf", DEBIAN, mixed[0], 25)
    assert "'operf -g'" in recorder.report().warnings()["no-runtime-names"]
    unprivileged_recorder.run("operf", "-g", DEBIAN, mixed[0], 25)
    assert re.search("as root.*-X perf", unprivileged_recorder.report().warnings()["no-runtime-names"])


@pytest.mark.alone
@pytest.mark.parametrize("name", ["python3", "server"])
def test_processes_that_live_for_50_ms(recorder, mixed, name):
    python = " ".join(map(str, copy_of_python(recorder.home, name)))
    stacks = record_stacks(recorder, "sh", "-c", f"for i in $(seq 20); do {python} {mixed[0]} 12.5; done")
    assert_answers_of_mixed_py(stacks, least=500)
    assert samples_under(recorder, "[python]") < 0.05 * stacks.total()


def test_a_process_that_was_running_already(recorder, shapes, unit):
    with recorder.start_waiting(DEBIAN, shapes, unit, "when_asked") as python, \
            attached(recorder, "-g", f"--pid={python.pid}") as operf:
        finish(python, stdin="\n")
        finish(operf)
    stacks = folded(recorder)
    assert_always_through(stacks, "<module>", "when_asked", "spin", least=0.8 * unit)
    assert samples_under(recorder, "[python]") == 0


def test_a_container(recorder, mixed):
    """Its pids are its own, and its interpreter is nowhere on the host."""
    script = f"mount -t tmpfs none /mnt && cp {DEBIAN} /mnt && PYTHONHOME=/usr /mnt/python3 $0 $1"
    assert_answers_of_mixed_py(record_stacks(recorder, "unshare", "--mount", "--pid", "--fork", "sh", "-c",
                                             script, *mixed))


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(recorder, shapes, unit):
    stacks = only(record_stacks(recorder, DEBIAN, shapes, unit, "too_deep"), r"descend|spin|\[truncated\]")
    assert through(stacks, "spin") > 0.8 * unit and through(whole(stacks), "spin") == 0
    assert through(stacks, *["descend"] * 1000, "spin") == through(stacks, "spin")


def test_hidden_frames_do_not_count_towards_the_depth(daemon, cgroup, mixed):
    daemon.control(f"--cgroup={cgroup.name}", "--callgraph=5", "--start")
    cgroup.enter(daemon.shell).run(DEBIAN, mixed[0], 100)
    daemon.control("--shutdown")
    stacks = only(folded(daemon.shell, daemon.option), r"\[truncated\]|outer|heavy|key|work|.*(sorted).*")
    assert stacks[TRUNCATED, "sorted", "key", "work"] > 100


def test_the_interpreters_frames_on_request(recorder, recorded):
    stacks = folded(recorder, "--interpreter-frames")
    assert stacks.total() == folded(recorder).total()
    assert_answers_of_mixed_py(stacks)
    assert_always_through(only(stacks, rf"{EVALUATOR}|outer|heavy|key"), "outer", "heavy", EVALUATOR, "key")
    assert recorder.report("-l").shares("symbol").most_common(1)[0][0] == "work.<locals>.<listcomp>"
    native = recorder.report("-l", "--interpreter-frames")
    assert native.shares("symbol").most_common(1)[0][0] == EVALUATOR
    assert not any(image.endswith(".py") for image in native.values("image"))


def test_inclusive_and_annotated_source(recorder, recorded):
    report = recorder.report("--inclusive")
    totals = {row["symbol"]: row["total_weight"] for row in report["inclusive"]}
    assert totals["heavy"] / totals["outer"] == pytest.approx(0.75, abs=0.06)
    result = recorder.run("opannotate", "--source", "--include-file=*mixed.py")
    hottest = max(annotated_lines(result.stdout))
    assert "The hot line" in hottest.text and hottest.percent > 60
    assert "wrong lines" not in result.stderr


@pytest.mark.parametrize("form", ["json", "csv", "xml", "folded", "speedscope", "callgrind", "pprof", "svg",
                                  "html"])
def test_every_export_has_the_functions(recorder, recorded, form):
    options = {"json": ["-l"], "csv": ["-l"], "xml": ["-l"]}.get(form, [])
    file = export(recorder, form, *options)
    text = subprocess.run(["gzip", "--decompress", "--force", "--stdout", file], capture_output=True,
                          cwd=recorder.home, check=True).stdout
    assert b"listcomp" in text and b"mixed.py" in text or form == "folded" and b";work.<locals>" in text


def test_a_diff_finds_the_function_in_another_checkout(recorder, mixed):
    script, unit = mixed
    for name, edit in (("old", ""), ("new", "\n\n")):
        (recorder.home / name).mkdir()
        text = script.read_text().replace("def light():\n", "def light():\n" + "    work()\n" * 4 * len(edit))
        (recorder.home / name / "mixed.py").write_text(edit + text)
        recorder.run("operf", "-g", f"--session-dir={name}", DEBIAN, f"{name}/mixed.py", unit // 2)
    rows = json.loads(recorder.run("opreport", "--diff", "--format=json", "old", "new").stdout)
    (light,) = [row for row in rows["inclusive_rows"] if row["symbol"] == "light"]
    assert light["verdict"] == "grew" and 100 < light["change_percent"] < 300


def test_an_edited_source_is_noticed_and_an_archive_keeps_the_old_one(recorder, mixed):
    script = shutil.copy(mixed[0], recorder.home)
    stacks = record_stacks(recorder, DEBIAN, script, 50)
    recorder.run("oparchive", "--sources", "-o", "kept")
    with open(script, "w") as file:
        file.write("# Gone.\n" * 50)
    assert "newer than the code that was sampled" in recorder.run("opannotate", "--source").stderr
    assert "The hot line" in recorder.run("opannotate", "--source", "archive:kept").stdout
    assert folded(recorder, "archive:kept") == stacks
    assert through(folded(recorder, "archive:kept", "--interpreter-frames"), EVALUATOR) > 100


def test_a_script_cannot_name_a_file_that_its_user_may_not_read(recorder):
    secret = recorder.home / "secret.py"
    secret.write_text("the secret\n")
    secret.chmod(0o600)
    recorder.home.chmod(0o755)
    recorder.run("operf", "-g", DEBIAN, "-c", f"import os; os.setuid(65534); exec(compile("
                 f"'for _ in range(5000000): pass', '{secret}', 'exec'))")
    result = recorder.run("opannotate", "--source", "--include-file=*secret.py")
    assert "will not read" in result.stderr and "the secret" not in result.stdout


def test_names_outlast_compaction(daemon, cgroup, mixed):
    daemon.control(f"--cgroup={cgroup.name}", "--callgraph=200", "--coarsen=1s,1d", "--start")
    with cgroup.enter(daemon.shell).start(DEBIAN, mixed[0], 100000) as python:
        session = daemon.session_dir / "samples/current"
        inodes = set()
        wait_until(lambda: inodes.add(session.stat().st_ino) or len(inodes) > 1, "it has been compacted")
        before = folded(daemon.shell, daemon.option).total()
        wait_until(lambda: folded(daemon.shell, daemon.option).total() > before + 500, "it has more")
        python.send_signal(signal.SIGKILL)
    daemon.control("--shutdown")
    assert_answers_of_mixed_py(folded(daemon.shell, daemon.option))
    assert_answers_of_mixed_py(folded(daemon.shell, daemon.option, "--interpreter-frames"))
    assert "lost-entries" not in daemon.report("-l").warnings()
