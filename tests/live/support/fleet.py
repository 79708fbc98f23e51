"""Recordings of several hosts, and comparing a fleet's reports with those of their sessions."""

import collections
import json
import sys

import pytest

from .exports import (callgrind_costs, csv_rows, export, flame_boxes, pprof_costs, pprof_labels,
                      speedscope_profiles)
from .recording import CLOCK
from .shell import Shell
from .stacks import folded

ODD_VALUE = "x'); DROP TABLE opkin.minutes; -- \\ `\"é<b>"


def on_host(shell, name):
    """A shell whose commands see that host name. The machine's own stays as it is."""
    return shell.through("unshare", "--uts", "sh", "-c", 'echo "$0" >/proc/sys/kernel/hostname && exec "$@"',
                         name)


def new_host(shell, name):
    (shell.home / name).mkdir()
    return on_host(Shell(shell.bindir, shell.home / name), name)


def sessions_of(*session_dirs):
    return "session:" + ",".join(f"{folder}/samples/current" for folder in session_dirs)


class RecordedHosts:
    """Three hosts that run C, C++ with inlined functions, Python, and programs that wait."""

    LABELS = {"web-1": ["service=web", "version=1"], "web-2": ["service=web", "version=2"],
              "db-1": ["service=db", f"version={ODD_VALUE}"]}

    def __init__(self, shell, workloads):
        self.basic = workloads.build("basic.c")
        waits = f"{workloads.build('waits.c')} 6"
        self.commands = {
            "web-1": f"{self.basic} 100; {waits}; {workloads.build('inline_callers.cpp', '-O2')} 60",
            "web-2": f"{self.basic} 200; {workloads.build('odd_names.c')} 10; {waits}",
            "db-1": f"{sys.executable} {workloads.sources / 'mixed.py'} 100; "
                    f"{workloads.build('signal_frames.c')} 50"}
        self.hosts = {name: new_host(shell, name) for name in self.commands}
        for name, host in self.hosts.items():
            host.run("operf", "--wall", CLOCK, "sh", "-c", self.commands[name] + "; : secret-argument")
        self.local = sessions_of(*(host.home / "oprofile_data" for host in self.hosts.values()))

    def push(self, fleet):
        for name, host in self.hosts.items():
            fleet.push(host, "oprofile_data", *(f"--label={label}" for label in self.LABELS[name]))

    def push_to_both_shards(self, fleet):
        """A recording's shard is a matter of chance."""
        self.push(fleet)
        while 0 in fleet.rows_by_shard():
            self.hosts["db-1"].run("operf", "--append", "--wall", CLOCK, self.basic, 5)
            self.push(fleet)


def sums_of(rows, *without):
    """Without ids, and without what differs from host to host: the kernel's addresses and processes' pids."""
    sums = collections.Counter()
    for row in rows:
        numbers = {key: value for key, value in row.items() if key.endswith(("samples", "weight"))}
        key = {key: value for key, value in row.items() if key not in {*numbers, "image_id", *without}}
        for end in ("caller", "callee"):
            key[end] = key.get(end) and {**key[end], "image_id": None}
        for name, value in numbers.items():
            sums[json.dumps(key, sort_keys=True).replace(" (tgid:", "\n").split("\n")[0], name] += value
    return +sums


def waits_of(report):
    sums = collections.Counter()
    for wait in report["waits"]:
        key = wait.get("host"), wait["comm"], wait["symbol"], wait["reason"], wait["idle"]
        sums[key] += wait["weight"]
        sums[key, "not woken"] += wait["not_woken_weight"]
        sums.update({(key, waker["comm"], waker["symbol"]): waker["weight"] for waker in wait["wakers"]})
        sums.update({(key, *caller["symbols"]): caller["weight"] for caller in wait["callers"]})
    return sums


def assert_same_json(shell, fleet, local, *arguments):
    ours, theirs = shell.report(fleet, *arguments), shell.report(local, *arguments)
    assert theirs["samples"] > 0
    for key in ("samples", "unfiltered_samples", "lost", "elapsed_ns", "cpu_ns", "span"):
        assert ours.document.get(key) == theirs.document.get(key), key
    assert ours["events"] == [pytest.approx(event, rel=1e-12) for event in theirs["events"]]
    for accounts in (ours["accounting"], theirs["accounting"]):
        accounts["reasons"] = {name: count for name, count in accounts["reasons"].items() if count}
    assert ours["accounting"] == theirs["accounting"]
    for key in {"rows", "inclusive", "arcs"} & set(theirs.document):
        assert sums_of(ours[key]) == sums_of(theirs[key]), key
    if "call_tree" in theirs.document:
        assert sums_of(ours["call_tree"], "id", "parent") == sums_of(theirs["call_tree"], "id", "parent")
    if "waits" in theirs.document:
        assert waits_of(ours) == waits_of(theirs)
    return ours


def assert_same_counts(shell, fleet, local):
    """The least that exactly once means. Gives the fleet's report."""
    assert folded(shell, fleet, "--group-by=host") == folded(shell, local, "--group-by=host")
    return assert_same_json(shell, fleet, local, "-l", "--group-by=host")


SELECTIONS = [
    "", "-l", "-l -g", "-l --inlines", "-l --demangle=none", "--group-by=host", "-l --group-by=host,cgroup",
    "--inclusive", "--inclusive --group-by=host", "--callgraph", "--call-tree -g", "--bottom-up",
    "--inclusive event:wall", "-l event:blocked", "-l host:web-*", "-l host-exclude:web-1",
    "-l comm:subject,basic",
    "-l */basic", "-l image-exclude:*/basic", "-l cgroup:/", "-l -i hot*", "--inclusive -i outer",
    "-l --merge=lib", "--waits", "--waits --group-by=host", "--waits comm:subject host:web-2"]


def assert_same_exports(shell, fleet, local):
    def pprof_of(source):
        path = export(shell, "pprof", source)
        labels = pprof_labels(shell, path, "cpu-clock-samples")
        return (pprof_costs(shell, path, "-lines", index="cpu-clock-samples"),
                {key: labels[key] for key in ("host", "application", "thread", "cgroup")})

    readers = [
        lambda source: folded(shell, source, "event:wall"),
        lambda source: sorted(map(str, csv_rows(shell, "-l", "--group-by=host", source))),
        pprof_of,
        lambda source: callgrind_costs(shell,
                                       export(shell, "callgrind", source, "event:cpu-clock", "*/basic")),
        lambda source: speedscope_profiles(export(shell, "speedscope", "--group-by=host", source)),
        lambda source: sorted(box[:3] for box in flame_boxes(export(shell, "svg", source, "*/basic"))),
        lambda source: sorted(shell.run("opreport", "-l", source).stdout.splitlines()),
        lambda source: shell.run("opreport", "--stats", "--group-by=host", source).stdout]
    for read in readers:
        assert read(fleet) == read(local)
    assert set(pprof_of(fleet)[1]["host"]) == set(RecordedHosts.LABELS)
