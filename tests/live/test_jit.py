"""Names for generated code, from perf maps and jitdump files."""

import os
import re
from pathlib import Path

import pytest

from .support.blocks import TABLES
from .support.forged import ForgedSession, frames
from .support.report import shares_of
from .support.shell import finish


@pytest.fixture(scope="session")
def toy_jit(workloads):
    return workloads.build("toy_jit.c")


def record(shell, *command):
    """The map is removed before the report, which must not need it."""
    pid = shell.run("operf", *command).stdout.split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return shell.report("-l")


def assert_reuse_is_told_apart(report, most_unknown):
    """Samples near the moment of reuse may be unknown, but never have the wrong name."""
    shares = shares_of([row for row in report.rows if row["image"] != "kallsyms"], "symbol")
    assert shares["first"] < 77 and shares["second"] < 27, shares
    assert shares["first"] + shares["second"] > 95 - most_unknown, shares


@pytest.mark.parametrize("mode, most_unknown", [("dump", 0), ("buffered-dump", 3), ("map", 20),
                                                ("rewritten-map", 20)])
@pytest.mark.parametrize("who", ["recorder", "unprivileged_recorder"])
def test_an_address_that_is_used_twice(request, who, toy_jit, unit, mode, most_unknown):
    assert_reuse_is_told_apart(record(request.getfixturevalue(who), toy_jit, unit, mode), most_unknown)


@pytest.mark.sanitized
def test_a_map_that_is_written_as_the_process_ends(recorder, workloads, unit):
    assert record(recorder, workloads.build("late_map.c"), unit).shares("symbol")["late"] > 80


@pytest.mark.sanitized
@pytest.mark.parametrize("mode, name, share", [("at-exit", "second", 25), ("never", "first", 75),
                                               ("patched", "first", 100)])
def test_a_name_does_not_pass_to_other_code_at_its_address(user, workloads, unit, mode, name, share):
    report = record(user, workloads.build("replaced_code.c"), 2 * unit, mode)
    shares = shares_of([row for row in report.rows if row["image"].startswith("anon")], "symbol")
    assert share - 15 < shares[name] <= share + 2, shares
    assert ("no-names" in report.warnings()) == (share != 100)


def test_inherited_code_does_not_take_a_later_name(recorder, toy_jit, unit):
    report = record(recorder, toy_jit, unit, "forked-map")
    assert 15 < report.shares("symbol")["second"] < 27
    assert "came from a parent process" in report.notices


@pytest.mark.root
def test_a_child_of_vfork_that_is_sampled_first_does_not_hide_the_map(recorder, toy_jit, unit):
    assert_reuse_is_told_apart(record(recorder, toy_jit, unit, "vforked-map"), most_unknown=20)


@pytest.mark.root
def test_a_map_inside_other_namespaces_and_of_another_user(shell, toy_jit, unit):
    script = (f"exec 3<$0 && mount -t tmpfs none /tmp && cat <&3 >/tmp/jit && chmod +x /tmp/jit && "
              f"exec setpriv --reuid=65534 /tmp/jit {unit} map")
    shell.run("operf", "unshare", "--mount", "--pid", "--fork", "sh", "-c", script, toy_jit)
    assert_reuse_is_told_apart(shell.report("-l"), most_unknown=20)


def plant_link(path, text, home):
    (home / "target").write_text(text)
    path.symlink_to(home / "target")


def plant_hard_link(path, text, home):
    (home / "target").write_text(text)
    os.link(home / "target", path)


def plant_fifo(path, text, home):
    os.mkfifo(path)


def plant_foreign(path, text, home):
    path.write_text(text)
    os.chown(path, 65534, -1)


def plant_stale(path, text, home):
    path.write_text(text)
    os.utime(path, (1, 1))


def plant_huge(path, text, home):
    with path.open("w") as file:
        file.seek(1 << 30)
        file.write("\n" + text)


@pytest.mark.sanitized
@pytest.mark.root
@pytest.mark.parametrize("plant, why", [
    (plant_link, "symbolic link"), (plant_hard_link, "hard link"), (plant_fifo, "not a regular file"),
    (plant_foreign, "belongs to user 65534"), (plant_stale, "older than the process"),
    (plant_huge, "64 MiB")])
def test_a_map_that_must_not_be_read(shell, toy_jit, plant, why):
    with shell.start("operf", toy_jit, 40, env={"WORKLOAD_WAITS": "1"}) as operf:
        pid, address = operf.stdout.readline().split()
        path = Path(f"/tmp/perf-{pid}.map")
        path.unlink(missing_ok=True)
        try:
            plant(path, f"{address} 100 planted\n", shell.home)
            finish(operf)
        finally:
            path.unlink()
    report = shell.report("-l")
    assert "planted" not in report.values("symbol")
    assert why in report.notices


NODE = ["node"]
JAVA = ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,Jit::hot*"]


def with_map_only(command, workloads):
    return [workloads.java_without_tables() if word == "java" else word for word in command]


@pytest.mark.parametrize("command, source", [
    (NODE + ["--perf-basic-prof"], "jit.js"), (NODE + ["--perf-prof"], "jit.js"),
    (JAVA + ["-XX:+DumpPerfMapAtExit"], "Jit.java")], ids=["node-map", "node-jitdump", "java"])
def test_real_runtimes(recorder, workloads, unit, command, source):
    report = record(recorder, *with_map_only(command, workloads), workloads.sources / source, 8 * unit)
    shares = report.shares("symbol")
    hot_a, hot_b = (sum(share for name, share in shares.items() if part in name) for part in ("hotA", "hotB"))
    assert hot_a + hot_b > 30
    assert 100 * hot_a / (hot_a + hot_b) == pytest.approx(75, abs=5)


@pytest.mark.parametrize("command, source, flag", [
    (NODE, "jit.js", "--perf-basic-prof"), (JAVA, "Jit.java", "-XX:+DumpPerfMapAtExit")],
    ids=["node", "java"])
def test_a_runtime_without_a_map_is_told_which_flag_to_pass(recorder, workloads, command, source, flag):
    report = record(recorder, *with_map_only(command, workloads), workloads.sources / source, 300)
    assert report.notices.count(flag) == 1


def record_living_node(recorder, workloads, unit, *flags):
    script = (workloads.sources / "jit.js").read_text() + "process.kill(process.pid, 'SIGKILL');"
    (recorder.home / "killed.js").write_text(script)
    pid = recorder.run("operf", "node", *flags, "killed.js", 4 * unit, status=137).stdout.split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return recorder.report("-l")


def test_a_torn_jitdump_is_explained_and_does_not_hide_the_map(recorder, workloads, unit):
    report = record_living_node(recorder, workloads, unit, "--perf-prof")
    assert "--perf-basic-prof" in report.warnings()["no-names"]
    report = record_living_node(recorder, workloads, unit, "--perf-prof", "--perf-basic-prof")
    assert sum(share for name, share in report.shares("symbol").items() if "hot" in name) > 50
    assert "no-names" not in report.warnings()


@pytest.mark.parametrize("flags", [(), ("--perf-basic-prof",)], ids=["alone", "beside-a-map"])
def test_lines_from_a_jitdump(recorder, workloads, unit, flags):
    source = workloads.sources / "jit.js"
    record(recorder, "node", "--perf-prof", *flags, "--no-turbo-inlining", source, 4 * unit)
    rows = [row for row in recorder.report("--details", "--debug-info").rows if "*hotA" in row["symbol"]]
    assert {row["file"] for row in rows} - {None} == {str(source)}
    assert shares_of(rows, "line")[workloads.line_of("jit.js", "let sum = 0") + 1] > 90
    assert re.search(r"^ *\d+ +[\d.]+ *: +for \(let i", recorder.run("opannotate", "--source").stdout, re.M)


@pytest.mark.root
def test_a_jitdump_names_no_source_that_its_process_could_not_read(shell, unprivileged, workloads, unit):
    script = unprivileged.home / "private.js"
    script.write_text((workloads.sources / "jit.js").read_text())
    script.chmod(0o600)
    os.chown(script, 65534, -1)
    shell.run("operf", "env", "-C", unprivileged.home, *unprivileged.wrapper, "node", "--perf-prof", script,
              2 * unit)
    assert "1000003" in shell.run("opannotate", "--source").stdout
    os.chown(script, 0, -1)
    with shell.start("opannotate", "--source") as annotate:
        output, notices = annotate.communicate()
    assert "1000003" not in output and "will not read" in notices


def test_luajit_gets_names_with_the_manuals_script(recorder, workloads, unit):
    command = ["luajit", workloads.sources / "callers.lua", unit / 2]
    assert "names.md" in record(recorder, *command).warnings()["no-names"]
    manual = (Path(__file__).parents[2] / "doc/names.md").read_text()
    (recorder.home / "perfmap.lua").write_text(re.search(r"```lua\n(.*?)```", manual, re.S)[1])
    shares = record(recorder, "luajit", "-lperfmap", *command[1:]).shares("symbol")
    assert sum(share for name, share in shares.items() if "callers.lua:" in name) > 80


def test_an_unknown_runtime_is_told_what_to_write(recorder, toy_jit, unit):
    assert "a perf map or a jitdump" in record(recorder, toy_jit, unit / 4).warnings()["no-names"]


def test_code_that_is_only_a_caller_gets_no_warning(shell):
    session = ForgedSession(shell.home)
    session.add(TABLES, {1: {1: 2, 2: 4, 3: "anon", 5: {3: 4096}, 6: 0x10000, 7: 1}, 5: {1: 1, 2: 7},
                         6: {1: 1, 2: 0x10000, 3: 64, 4: "generated_caller"}, 4: frames([(1, 0, 2, 8)])})
    session.add_row(10, stack=1)
    result = shell.run("opreport", "--format=folded")
    assert result.stdout == "sh;generated_caller;[unknown] 10\n"
    assert "have no name" not in result.stderr
