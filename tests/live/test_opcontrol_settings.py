"""opcontrol's settings: how they are kept, when they apply, and what they change."""

import os

import pytest


def daemonrc(daemon, name="daemonrc"):
    lines = (daemon.shell.home / ".oprofile" / name).read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def test_status_shows_the_defaults(daemon):
    lines = daemon.status()
    assert lines[:2] == ["Daemon not running", f"Session-dir: {daemon.session_dir}"]
    assert {"Separate options: none", "vmlinux file: none", "Image filter: none",
            "Call-graph depth: 0"} <= set(lines)


def test_settings_add_up_under_oprofiles_keys(daemon):
    daemon.control("--setup", "--event=cpu-clock:2000000")
    daemon.control("--separate", "lib,thread")
    daemon.control("--no-vmlinux")
    settings = daemonrc(daemon)
    assert settings["CHOSEN_EVENTS_0"].startswith("cpu-clock:2000000")
    assert {"SESSION_DIR": str(daemon.session_dir), "NR_CHOSEN": "1", "SEPARATE_LIB": "1",
            "SEPARATE_KERNEL": "0", "SEPARATE_THREAD": "1", "SEPARATE_CPU": "0"}.items() <= settings.items()


def test_settings_outlive_reset_and_shutdown(daemon):
    daemon.control("-e", "cpu-clock:2000000", "-p", "cpu")
    assert "Using default event" not in daemon.control("--start").stdout
    daemon.control("--reset")
    daemon.control("--shutdown")
    assert {"Event 0: cpu-clock:2000000:0:1:1", "Separate options: cpu"} <= set(daemon.status())


def test_the_session_folder_is_remembered(daemon):
    daemon.shell.run("opcontrol", "--session-dir=session")
    assert f"Session-dir: {daemon.session_dir}\n" in daemon.shell.run("opcontrol", "--status").stdout
    daemon.shell.run("opcontrol", "--start")
    assert len(daemon.processes()) == 1
    daemon.shell.run("opcontrol", "--shutdown")
    assert daemon.processes() == []


def test_an_event_replaces_the_stored_list(daemon):
    daemon.control("--event=cpu-clock:2000000")
    daemon.control("--event=cpu-clock:4000000:0:0:1")
    assert [line for line in daemon.status() if line.startswith("Event ")] == [
        "Event 0: cpu-clock:4000000:0:0:1"]
    daemon.control("--event=default")
    assert "4000000" not in "".join(daemon.status())


@pytest.mark.parametrize("words, shown", [
    ("none", "none"), ("lib", "library"), ("library", "library"), ("kernel", "library kernel"),
    ("thread,cpu", "thread cpu"), ("all", "library kernel thread cpu"),
])
def test_separate_replaces_the_stored_set(daemon, words, shown):
    daemon.control("--separate=lib,cpu")
    daemon.control(f"--separate={words}")
    assert f"Separate options: {shown}" in daemon.status()


def test_a_change_waits_for_the_next_daemon(daemon, basic):
    daemon.control("-e", "cpu-clock", "--frequency=500", "--start")
    result = daemon.control("--frequency=2000", "--separate=thread")
    assert "--shutdown" in result.stdout + result.stderr
    assert daemonrc(daemon)["SEPARATE_THREAD"] == "0"
    assert daemonrc(daemon, "daemonrc_new")["SEPARATE_THREAD"] == "1"

    daemon.control("--stop")
    daemon.record(basic, 100)
    assert daemon.report(basic)["samples"] == pytest.approx(200, rel=0.2)

    daemon.control("--reset")
    daemon.record(basic, 100)
    assert daemon.report(basic)["samples"] == pytest.approx(800, rel=0.2)
    assert daemonrc(daemon)["SEPARATE_THREAD"] == "1"
    assert not (daemon.shell.home / ".oprofile/daemonrc_new").exists()


@pytest.mark.parametrize("separate", ["none", "lib", "kernel"])
def test_separate_decides_whose_a_librarys_samples_are(daemon, workloads, separate):
    program, library = workloads.library_user(), workloads.busy_library()
    daemon.record(program, settings=[f"--separate={separate}"])
    assert daemon.report(library).values("application") == {str(library if separate == "none" else program)}


@pytest.mark.parametrize("separate", ["none", "lib", "kernel"])
def test_separate_decides_whose_the_kernels_samples_are(daemon, workloads, separate):
    program = workloads.build("in_kernel.c")
    daemon.record(program, settings=[f"--separate={separate}"])
    expected = 25 if separate == "kernel" else 100
    daemon.report(program).assert_shares("image", {str(program): expected}, within=10)


@pytest.mark.parametrize("separate, title", [("thread", "tgid:"), ("cpu", "cpu:")])
def test_separate_gives_each_class_a_column(daemon, basic, separate, title):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    script = "; ".join(f"taskset --cpu-list {cpu} {basic} 25" for cpu in cpus)
    daemon.record("/bin/sh", "-c", script, settings=[f"--separate={separate}"])
    assert daemon.shell.run("opreport", daemon.option, basic).stdout.count(title) == 2


@pytest.mark.parametrize("form", ["folder", "name"])
def test_cgroup_limits_what_is_sampled(cgroup, daemon, workloads, basic, unit, form):
    outsider = workloads.build("cpp_names.cpp")
    daemon.control(f"--cgroup={getattr(cgroup, form)}", "--start")
    daemon.shell.run(outsider)
    cgroup.enter(daemon.shell).run(basic, unit)
    daemon.control("--shutdown")
    report = daemon.report("-l")
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    assert str(outsider) not in report.values("image")
    daemon.report("--group-by=cgroup").assert_shares("cgroup", {cgroup.name: 100}, within=1)
