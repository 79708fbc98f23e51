"""Which task made which, and how reports merge and split them, under each way of recording."""

import pytest


def sampled_task(recording, program, comm):
    """Finds a thread of ours by its samples: on the whole machine, its name or tid could be anyone's."""
    rows = recording.report("--group-by=thread", program).rows
    (task,) = {row["task"] for row in rows if row["comm"] == comm}
    return task


def test_threads_merge_into_processes_and_processes_into_an_application(record, workloads, unit):
    server = workloads.build("server.c")
    recording = record(server, unit / 2)

    symbols = recording.report("-l", server)
    symbols.assert_own_shares("symbol", {"handle": 300 / 4.5, "parse": 100 / 4.5, "log_line": 50 / 4.5})
    assert [row["symbol"] for row in symbols.rows].count("handle") == 1

    processes = recording.report("--group-by=process", server)
    assert list(processes.shares("pid").values()) == pytest.approx([50, 50], abs=3)
    assert [row["comm"] for row in processes.rows if row["image"] == str(server)] == ["server", "server"]

    threads = recording.report("--group-by=thread", server)
    shares = threads.shares("tid")
    for pid in processes.values("pid"):
        for comm, expected in (("worker", [100 / 9] * 4), ("logger", [50 / 9])):
            tids = {row["tid"] for row in threads.rows if (row["pid"], row["comm"]) == (pid, comm)}
            assert [shares[tid] for tid in tids] == pytest.approx(expected, abs=3)


def test_a_thread_without_samples_is_still_a_link_in_the_chain(record, workloads, unit):
    program = workloads.build("thread_chain.c")
    recording = record(program, 2 * unit)
    tree = recording.report("--tree")
    c = tree.task(id=sampled_task(recording, program, "C"), comm="C")
    b = tree.task(id=c["creator"], comm="B")
    a = tree.task(id=b["creator"], comm="A")
    main = tree.task(id=a["creator"], comm="thread_chain")
    assert {(task["kind"], task["process"]) for task in (a, b, c)} == {("clone", main["id"])}
    assert b["samples"] <= 0.02 * c["samples"]  # Making a thread takes a moment, so it may get a few.
    assert a["samples"] == pytest.approx(c["samples"], rel=0.12)
    assert a["subtree_samples"] == a["samples"] + b["samples"] + c["samples"]


def test_fork_and_vfork_are_told_apart_or_said_to_be_unknown(record, workloads, unit):
    program = workloads.build("spawn_kinds.c")
    recording = record(program, unit)
    tree = recording.report("--tree")
    processes = recording.report("--group-by=process", program)
    busiest, _ = processes.shares("process").most_common(1)[0]
    children = tree.made_by(tree.task(id=tree.task(id=busiest)["creator"]))

    expected = ["fork", "vfork", "vfork"] if recording.sees_clone_flags else ["unknown"] * 3
    assert [child["kind"] for child in children] == expected
    assert ("vfork" in recording.notices) != recording.sees_clone_flags
    processes.assert_shares("pid", {child["pid"]: 100 / 3 for child in children})


def test_samples_go_to_the_program_that_a_shell_became(record, basic, unit):
    report = record("/bin/sh", "-c", f"exec {basic} {unit}").report("-l", "--group-by=process", basic)
    assert {(row["application"], row["comm"]) for row in report.rows if row["image"] == str(basic)} == {
        (str(basic), "basic")}


def test_operfs_command_is_the_root_of_the_tree(recorder, copy_recording, basic):
    copy_recording(basic, 25)
    (task,) = recorder.report("--tree")["tasks"]
    assert (task["creator"], task["kind"], task["comm"]) == (None, "existing", "basic")


@pytest.mark.root
def test_short_processes_on_every_cpu_are_known_before_their_samples(shell, basic, scale):
    """Read in ring order, many samples would come before their task's fork, exec or mapping."""
    count = 200 * scale
    shell.run("operf", "sh", "-c", f"seq {count} | xargs -P4 -I@ {basic} 0.5")
    tree = shell.report("--tree")
    assert len([task for task in tree["tasks"] if task["comm"] == "basic"]) == count
    report = shell.report("-l")
    assert {row["application"] for row in report.rows if row["image"] == str(basic)} == {str(basic)}
    assert report.shares("image")[str(basic)] > 25
    assert report.shares("image")["[unknown]"] < 1
