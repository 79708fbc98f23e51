"""opreport --tree as a person reads it, and the selectors that pick tasks for any report."""

import re

import pytest

from .support.recording import CLOCK
from .support.report import annotated_lines, weight_of
from .support.shell import finish, wait_until
from .support.tree import line_with, tree_lines


@pytest.mark.root
def test_each_process_has_its_kind_costs_and_status(shell, basic):
    script = f"({basic} 75; exit 7) & wait; {basic} 25 & wait; sh -c 'kill -TERM $$'; exit 3"
    shell.run("operf", "bash", "-c", script, status=3)
    lines = tree_lines(shell.run)
    root, subshell, heavy, light, killed = lines
    assert [(line.name.split()[0], line.made_by, line.status) for line in lines] == [
        ("bash", "existing", "exit 3"), ("bash", "fork", "exit 7"), ("basic", "fork", "exit 0"),
        ("basic", "fork", "exit 0"), ("sh", "fork", "signal 15")]
    assert root.depth < subshell.depth == light.depth == killed.depth < heavy.depth
    assert re.fullmatch(rf"basic \(\d+\): {basic} 75", heavy.name)
    assert (root.total, root.total_percent) == (sum(line.own for line in lines), 100)
    assert subshell.total == subshell.own + heavy.total
    assert (heavy.own_percent, light.own_percent) == pytest.approx((75, 25), abs=5)


def test_threads_are_folded_unless_asked_for(user, workloads):
    user.run("operf", workloads.build("thread_chain.c"), 100)
    (process,) = tree_lines(user.run)
    assert process.own == process.total == user.report()["samples"]

    threads = tree_lines(user.run, "--group-by=thread")
    assert [line.name.split()[0] for line in threads] == ["thread_chain", "A", "B", "C"]
    assert [line.made_by for line in threads] == ["existing", "clone", "clone", "clone"]
    assert sorted({line.depth for line in threads}) == [line.depth for line in threads]
    assert threads[0].total == process.total


def test_like_siblings_collapse_and_a_threshold_prunes(user, basic):
    script = f"for n in $(seq 20); do {basic} 2; done; {basic} 100; env true; exit"
    user.run("operf", "sh", "-c", script)
    lines = tree_lines(user.run)
    assert line_with(lines, f"): {basic} 100").total == pytest.approx(400, rel=0.2)
    assert line_with(lines, " x ").name.split(":")[0] == "basic x 20"
    assert {line.name.split()[0] for line in lines} == {"sh", "basic", "seq", "true"}

    root, *children = tree_lines(user.run, "--threshold=50")
    assert [line.name.split()[0] for line in children] == ["basic", "..."]
    assert root.total == root.own + sum(line.total for line in children)
    assert len(user.report("--tree", "--threshold=50")["tasks"]) == 24


def test_a_process_is_running_until_it_exits(user, basic):
    def has_samples():
        with user.start("opreport") as opreport:
            return opreport.communicate()[0] != ""

    with user.start_waiting("operf", "sh", "-c", f"env -i {basic} 25; exec {basic} 0") as operf:
        wait_until(has_samples, "the samples are on disk")
        assert tree_lines(user.run)[0].status == "running"
        finish(operf)
    assert tree_lines(user.run)[0].status == "exit 0"


def test_a_name_cannot_break_a_line_or_steer_the_terminal(recorder, basic):
    link = recorder.home / "a\nb\x1b[2J"
    link.symlink_to(basic)
    recorder.run("operf", link, 25, "c\rd")
    (line,) = tree_lines(recorder.run)
    assert line.name.startswith(r"a\x0ab\x1b[2J (") and line.name.isprintable()


@pytest.mark.root
def test_a_build_shows_what_each_step_cost(shell, workloads):
    shell.run("operf", CLOCK, "make", "-s", "-j2", "-f", workloads.sources / "make_tree.mk")
    tree = shell.report("--tree", "--cmdline")
    for target, files in (("heavy", 2), ("light", 6)):
        (make,) = [task for task in tree["tasks"]
                   if task["comm"] == "make" and task["cmdline"].endswith(f" {target}-objects")]
        seconds = sum(float(word) for file in shell.home.glob(f"{target}*.time")
                      for word in file.read_text().split())
        step = shell.report("--group-by=process", f"subtree:{make['pid']}")
        assert step["samples"] == make["subtree_samples"]
        # make and its shells are not in the times.
        assert weight_of(step.rows) / 1e9 == pytest.approx(seconds, rel=0.1, abs=0.08)
        assert len({row["process"] for row in step.rows if row["comm"] == "cc1plus"}) == files

    compilers = [task["cmdline"] for task in tree["tasks"] if task["comm"] == "cc1plus"]
    assert len({re.search(r"\w+\.cpp", cmdline)[0] for cmdline in compilers}) == 8
    costliest = next(line for line in tree_lines(shell.run) if line.name.startswith("cc1plus"))
    assert re.search(r"heavy\d\.cpp", costliest.name)


@pytest.mark.sanitized
def test_selectors_pick_tasks_in_opreport_and_opannotate(user, workloads, unit):
    user.run("operf", workloads.build("growing.c"), unit / 4, status=3)
    tree = user.report("--tree")
    old_thread, new_process = tree.task(comm="old-thread"), tree.task(comm="new-process")
    functions = {"in_main_thread", "in_old_thread", "in_new_thread", "in_new_process"}
    in_line = {workloads.line_of("growing.c", f"void {function}(") + 1: function for function in functions}

    for selectors, expected in [
        (f"tgid:{old_thread['pid']}", "main_thread old_thread new_thread"),
        (f"tid:{old_thread['tid']},{new_process['tid']}", "old_thread new_process"),
        ("comm:new-*", "new_thread new_process"),
        ("comm:growing,old-thread", "main_thread old_thread"),
        ("subtree:old-thread", "old_thread new_thread new_process"),
        (f"subtree:{old_thread['pid']}", "main_thread old_thread new_thread new_process"),
        (f"subtree:{new_process['pid']}", "new_process"),
        ("subtree:old-thread comm:*-thread", "old_thread new_thread"),
    ]:
        expected = {f"in_{word}" for word in expected.split()}
        assert user.report("-l", *selectors.split()).values("symbol") & functions == expected, selectors
        source = user.run("opannotate", "--source", "--include-file=growing.c", *selectors.split()).stdout
        sampled = {number for number, line in enumerate(annotated_lines(source), 1) if line.samples}
        assert {in_line[number] for number in sampled & set(in_line)} == expected, selectors

    assert user.report("subtree:old-thread")["samples"] == old_thread["subtree_samples"]
    for selector in ("comm:nobody-has-this", "subtree:nobody-has-this", "cgroup:/nobody-has-this"):
        assert "nobody-has-this" in user.refusal("opreport", selector)


def test_the_cgroup_selector(cgroup, daemon, basic):
    daemon.control("--start")
    cgroup.enter(daemon.shell).run(basic, 75)
    daemon.shell.run(basic, 25)
    daemon.control("--shutdown")
    selected = daemon.report(basic, f"cgroup:{cgroup.name}")
    assert weight_of(selected.rows) == pytest.approx(0.75 * weight_of(daemon.report(basic).rows), rel=0.08)
    assert daemon.report(basic, f"cgroup:*/{cgroup.folder.name[:-1]}?").rows == selected.rows

    source = daemon.shell.run("opannotate", daemon.option, "--source", basic, f"cgroup:{cgroup.name}").stdout
    annotated = sum(line.samples for line in annotated_lines(source))
    assert annotated == pytest.approx(selected["samples"], rel=0.05)
