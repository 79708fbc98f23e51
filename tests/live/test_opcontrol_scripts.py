"""What scripts written for OProfile ask of opcontrol, oprofiled and operf, and the folders that they left."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from .support.shell import finish, perf_event_paranoid, wait_until

CLASSIC_SCRIPT = (
    "opcontrol --init; opcontrol --no-vmlinux; "
    "opcontrol --setup --event=CPU_CLK_UNHALTED:100000:0:1:1 --separate=lib,thread; opcontrol --reset; "
    "opcontrol --start; ./prog; opcontrol --dump; opreport -l ./prog; opcontrol --shutdown; "
    "opcontrol --deinit")


def write_daemonrc(daemon, text):
    (daemon.shell.home / ".oprofile").mkdir()
    (daemon.shell.home / ".oprofile/daemonrc").write_text(text)


def test_the_classic_script(daemon, basic):
    # The script names no folder. Ours is the one in which opreport looks first.
    daemon.control()
    (daemon.shell.home / "oprofile_data").symlink_to(daemon.session_dir)
    shutil.copy(basic, daemon.shell.home / "prog")
    output = daemon.shell.run("/bin/sh", "-ec", CLASSIC_SCRIPT,
                              env={"PATH": f"{daemon.shell.bindir}:/usr/bin:/bin"}).stdout
    assert "Daemon started.\nProfiler running.\n" in output
    assert "Stopping profiling.\nKilling daemon.\n" in output
    shares = {name: float(share) for share, name in re.findall(r"^\d+ +([\d.]+) .*(hot\d+)$", output, re.M)}
    assert 100 * shares["hot75"] / sum(shares.values()) == pytest.approx(75, abs=5)
    assert daemon.processes() == []


def test_start_tells_of_stored_settings_and_earlier_samples(daemon, basic):
    write_daemonrc(daemon, "SEPARATE_THREAD=1\nCALGRAPH=8\nKERNEL_RANGE=c0100000,c0400000\nXENIMAGE=none\n")
    first = daemon.control("-e", "cpu-clock:2000000", "--start").stderr
    assert (f"settings in force:\n  Session-dir: {daemon.session_dir}\n  Event 0: cpu-clock:2000000:0:1:1\n"
            "  Separate options: thread\nopcontrol: ") in first
    assert "CALGRAPH in daemonrc is not a known key; did you mean CALLGRAPH?" in first
    assert "KERNEL_RANGE in daemonrc has no effect" in first
    assert "XENIMAGE" not in first and "earlier samples" not in first
    daemon.shell.run(basic, 25)
    daemon.control("--shutdown")
    assert "earlier samples" in daemon.control("--start").stderr
    daemon.control("--stop")
    daemon.control("--reset")
    assert "earlier samples" not in daemon.control("--start").stderr


def test_a_stored_event_that_cannot_be_sampled_is_named_by_its_line(daemon):
    write_daemonrc(daemon, "# Mine\nCHOSEN_EVENTS_0=cpu-clock\nCHOSEN_EVENTS_1=page-fault:100\n")
    for message in (daemon.refusal("--start"), daemon.control("--status").stderr):
        assert message.count("unknown event") == 1
        assert "daemonrc, line 3: unknown event 'page-fault'\n  Did you mean page-faults?" in message
    assert "daemonrc" not in daemon.refusal("--event=cycle")
    daemon.control("--event=page-faults:100")


def test_changing_a_setting_keeps_the_rest_of_daemonrc(daemon):
    write_daemonrc(daemon, "# Mine\r\n\r\nexport callgraph = 4  # deep\nFREQUENCY='500' # slow\n"
                           "CHOSEN_EVENTS_0=cpu-clock\nCHOSEN_EVENTS_1=page-faults\n#CMDLINE=1")
    daemon.control("--callgraph=8", "--event=page-faults:9")
    assert (daemon.shell.home / ".oprofile/daemonrc").read_text().startswith(
        "# Mine\n\nCALLGRAPH=8  # deep\nFREQUENCY='500' # slow\nCHOSEN_EVENTS_0=page-faults:9:0:1:1\n"
        f"#CMDLINE=1\nSESSION_DIR={daemon.session_dir}\nNR_CHOSEN=1\n")


@pytest.mark.parametrize("events, is_idle", [("cpu-clock:500000", True), ("page-faults:9,cpu-clock", False)])
def test_a_frequency_that_no_event_takes_gets_a_notice(recorder, events, is_idle):
    text = recorder.run("operf", "--frequency=10", "-e", events, "true").stderr
    assert ("--frequency has no effect" in text) == is_idle


def test_a_daemonrc_is_never_run(daemon):
    write_daemonrc(daemon, "A=$(touch ran)\nB=`touch ran`; touch ran\n")
    daemon.control("--start-daemon")
    daemon.control("--shutdown")
    with open(daemon.shell.home / ".oprofile/daemonrc", "r+") as file:
        bad_line = len(file.readlines()) + 1
        file.write("touch ran\n")
    assert f"daemonrc, line {bad_line}: " in daemon.refusal("--start")
    assert not (daemon.shell.home / "ran").exists()


@pytest.mark.parametrize("option", [
    "--kernel-range=ffffffff81000000,ffffffff82000000", "--buffer-watershed=256", "--xen=/boot/xen",
    "--active-domains=1,2", "--s390hwsampbufsize=2",
])
def test_an_option_without_meaning_gets_one_line(daemon, option):
    (line,) = daemon.shell.run("opcontrol", "--setup", option).stderr.splitlines()
    assert line.startswith(f"opcontrol: {option.split('=')[0]} has no effect: ")


@pytest.mark.parametrize("arguments, named", [
    (["--kernel-range=5,1"], "--kernel-range"), (["--buffer-size=lots"], "lots"),
    (["--image=/bin/*"], "glob"), (["-sd"], "-sd"),
    (["--verbose"], "--start"), (["--start", "-V", "sfiel"], "Did you mean sfile?"),
    (["-shutdown"], "Did you mean --shutdown?"), (["--list-events", "--start"], "together"),
])
def test_refusals(daemon, arguments, named):
    assert named in daemon.refusal(*arguments)
    assert not daemon.session_dir.exists()


@pytest.mark.parametrize("samples, stacks, ring_kib", [(4096, 0, 256), (65536, 0, 4096), (50, 8, 2048)])
def test_the_cpu_buffer_has_the_size_asked_for(cgroup, daemon, samples, stacks, ring_kib):
    daemon.control("--driver=perf", f"--cpu-buffer-size={samples}", "--buffer-size=500000", "-c", stacks,
                   f"--cgroup={cgroup.name}", "--start")
    assert {f"CPU buffer size: {samples}", "Buffer size: 500000"} <= set(daemon.status())
    rings = re.findall(r"^(\w+)-(\w+) .*perf_event", Path(f"/proc/{daemon.pid()}/maps").read_text(), re.M)
    assert ring_kib + 4 in [(int(end, 16) - int(start, 16)) // 1024 for start, end in rings]


def test_a_cpu_buffer_past_the_limit_is_cut_with_a_notice(daemon):
    assert "is cut to 262144 samples" in daemon.control("--cpu-buffer-size=1000000", "--start").stderr


def test_what_the_image_filter_leaves_out_is_counted(cgroup, daemon, workloads, basic):
    program, library = workloads.library_user(), workloads.busy_library()
    (daemon.shell.home / "link").symlink_to(basic)
    other = shutil.copy(basic, daemon.shell.home / "other")
    daemon.control("-i", f"link,{library}", f"--cgroup={cgroup.name}", "--separate=kernel", "--start")
    assert f"Image filter: {daemon.shell.home}/link,{library}" in daemon.status()
    cgroup.enter(daemon.shell).run(other, 100)
    daemon.control("--dump")
    assert "--image" in daemon.shell.refusal("opreport", daemon.option)
    cgroup.enter(daemon.shell).run("/bin/sh", "-c", f"{basic} 100; {program}")
    daemon.control("--shutdown")

    report = daemon.report()
    assert report.values("application") == {str(basic), str(program)}
    assert daemon.report(program).values("image") == {str(library)}
    accounts = report["accounting"]
    assert accounts["filtered"] > 320
    assert accounts["taken"] == report["samples"] + accounts["filtered"] + accounts["lost"]
    assert accounts["explained_percent"] == pytest.approx(100, abs=10)
    warnings = {warning["code"]: warning["message"] for warning in report["warnings"]}
    assert warnings["filtered"].startswith(f"{accounts['filtered']} samples")
    daemon.control("--image=all")
    assert "Image filter: none" in daemon.status()


def test_an_image_that_is_not_there_gets_a_notice(daemon):
    assert f"there is no {daemon.shell.home}/ls" in daemon.control("--image=ls").stderr


@pytest.mark.parametrize("words, topics", [
    (["--verbose"], {"sfile", "arcs", "samples", "module", "misc"}),
    (["-V", "sfile,ext"], {"sfile"}), ([], set()),
])
def test_the_daemon_logs_the_topics_asked_for(cgroup, daemon, workloads, words, topics):
    daemon.control("-c", "4", "--frequency=100", f"--cgroup={cgroup.name}", *words, "--start")
    cgroup.enter(daemon.shell).run(workloads.build("in_kernel.c"))
    daemon.control("--shutdown")
    log = (daemon.session_dir / "samples/oprofiled.log").read_text()
    assert set(re.findall(r"^oprofiled: \[(\w+)\]", log, re.M)) == topics


def test_oprofiled_takes_oprofiles_arguments(daemon, basic):
    result = daemon.shell.run("oprofiled", daemon.option, "--separate-lib=1", "--separate-kernel=0",
                              "--separate-thread=0", "--separate-cpu=0", "--events=cpu-clock:1000000",
                              "--no-vmlinux", "--kernel-range=1000,2000", f"--image={basic}",
                              "--verbose=misc")
    assert "--kernel-range has no effect" in result.stderr
    daemon.record("/bin/sh", "-c", f"{basic} 50; cp {basic} other; ./other 50")
    assert str(basic) in daemon.report().values("application")
    assert daemon.report()["accounting"]["filtered"] > 100


@pytest.mark.parametrize("option", ["--list-events", "-l"])
def test_anyone_may_list_the_events(unprivileged, option):
    listing = unprivileged.run("opcontrol", option).stdout
    assert "cpu-clock" in listing and listing == unprivileged.run("ophelp").stdout


def test_what_a_user_without_root_may_do(daemon, unprivileged, basic):
    if perf_event_paranoid() <= 0:
        pytest.skip("kernel.perf_event_paranoid lets anyone sample the machine")
    daemon.shell.home.chmod(0o755)
    daemon.control("--start")
    for option in ("--status", "--stop", "--shutdown", "--init", "--deinit", "--reset", "--separate=lib"):
        assert "root" in unprivileged.refusal("opcontrol", option)
    assert list(unprivileged.home.iterdir()) == []
    daemon.shell.run(basic, 100)
    unprivileged.run("opcontrol", daemon.option, "--dump")
    assert daemon.report(basic)["samples"] == pytest.approx(400, rel=0.2)
    os.kill(daemon.pid(), signal.SIGKILL)
    wait_until(lambda: daemon.status()[0] == "Daemon not running", "the daemon has died")
    assert "no daemon" in unprivileged.refusal("opcontrol", daemon.option, "--dump")
    assert "root" in unprivileged.refusal("operf", "--system-wide")


@pytest.mark.root
def test_operf_samples_the_machine_until_it_is_interrupted(shell, basic, unit):
    with shell.start("operf", "--system-wide") as operf:
        assert any("Profiler started" in line for line in operf.stderr)
        shell.run(basic, unit)
        operf.send_signal(signal.SIGINT)
        assert "Profiling done." in finish(operf).stderr
    shell.report("-l", basic).assert_own_shares("symbol", {"hot75": 75, "hot25": 25})


@pytest.mark.parametrize("targets", [["-s", "true"], ["-s", "-p", "1"], ["-p", "1", "true"]])
def test_operf_takes_one_target(shell, targets):
    assert "only one" in shell.refusal("operf", *targets)


def test_operfs_bundled_letters_notice_and_topics(recorder, basic):
    errors = recorder.run("operf", "-lgV", "all", basic, 25).stderr
    assert "operf: --lazy-conversion has no effect: " in errors
    assert set(re.findall(r"^operf: \[(\w+)\]", errors, re.M)) == {
        "debug", "record", "convert", "misc", "sfile", "arcs"}
