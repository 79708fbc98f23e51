"""The journal against the log of random_tree.c, which makes real tasks of every kind."""

import pytest

from .support.recording import record_with_operf
from .support.tree import tasks_of

KIND_OF_WAY = {"fork": "fork", "sibling": "fork", "vfork": "vfork", "copying-vfork": "vfork",
               "posix_spawn": "vfork", "shared-memory": "clone", "thread": "clone"}
TASKS_IN_A_TREE = 300


def read_log(text):
    """Each logged task, with the keys and values that a report should give it, by its tid."""
    tasks = {}
    for what, number, *words in map(str.split, text.splitlines()):
        if what == "start":
            creator, way, pid, tid = words
            tasks[number] = {"way": way, "kind": KIND_OF_WAY[way], "pid": int(pid), "tid": int(tid),
                             "creator": tasks[creator]["tid"] if creator in tasks else None}
        elif what == "exec":
            tasks[number]["cmdline"] = " ".join(words)
        else:
            comm, ending, code = words
            tasks[number].update(comm=comm, exit_status=int(code) if ending == "exit" else None,
                                 signal=int(code) if ending == "signal" else None)
    return {task["tid"]: task for task in tasks.values()}


def expectation(logged, recording, has_command_lines):
    expected = {**logged, "process": logged["pid"], "exited": True, "inferred": False}
    way = expected.pop("way")
    if not has_command_lines:
        expected.pop("cmdline", None)
    if not recording.sees_clone_flags:
        expected.update(kind="clone" if way == "thread" else "unknown", exit_status=None, signal=None)
    if logged["creator"] is None:  # How the first task came about is the test's doing.
        del expected["creator"], expected["kind"]
        expected["exit_status"] = 0 if recording.sees_commands_status else None
    return expected


def journalled_descendants(tasks, root_tid):
    """The root and all below it, by tid, with tids in place of the ids of their creator and process."""
    tids = {task["id"]: task["tid"] for task in tasks}
    *_, root = (task for task in tasks if task["tid"] == root_tid and task["comm"] == "random_tree")
    family = {root["id"]: root}
    for task in tasks:
        if task["creator"] in family:
            family[task["id"]] = task
    return [{**task, "creator": tids.get(task["creator"]), "process": tids[task["process"]]}
            for task in family.values()]


def assert_journal_matches_log(recording, count, has_command_lines=False):
    log = read_log(recording.output)
    assert len(log) == count
    assert {task["way"] for task in log.values()} == set(KIND_OF_WAY)
    tasks = tasks_of(recording.report("--tree", "--cmdline"))
    journal = journalled_descendants(tasks, root_tid=next(iter(log)))
    assert sorted(task["tid"] for task in journal) == sorted(log)
    for task in journal:
        expected = expectation(log[task["tid"]], recording, has_command_lines)
        assert {key: task[key] for key in expected} == expected


@pytest.fixture(scope="module")
def random_tree(workloads):
    return workloads.build("random_tree.c")


@pytest.mark.sanitized
def test_the_journal_matches_the_log(record, random_tree, scale):
    count = TASKS_IN_A_TREE * scale
    for seed in range(1 + scale):
        assert_journal_matches_log(record(random_tree, seed, count), count)


@pytest.mark.root
@pytest.mark.parametrize("wrapper", [[], ["unshare", "--pid", "--fork", "--mount-proc"]],
                         ids=["plain", "pid-namespace"])
def test_every_exec_has_its_command_line(shell, random_tree, scale, wrapper):
    count = TASKS_IN_A_TREE * scale
    for seed in range(100, 101 + scale):
        recording = record_with_operf(shell.through(*wrapper), True, random_tree, seed, count)
        assert_journal_matches_log(recording, count, has_command_lines=True)
        assert len(recording.report("--tree")["tasks"]) == count
