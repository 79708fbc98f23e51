"""Each mistake gets a message that names the cause and the cure, and a non-zero exit."""

import os
import re

import pytest

from .support.shell import perf_event_paranoid

COMMANDS = ["opcontrol", "oprofiled", "operf", "opreport", "opannotate", "opgprof"]
READERS = [["opreport"], ["opannotate", "--source"]]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_version_and_a_mistyped_option(unprivileged, command):
    assert unprivileged.run(command, "--help").stdout.startswith(f"Usage: {command} ")
    assert unprivileged.run(command, "--version").stdout.startswith(f"{command}: opkin ")
    assert "Did you mean --session-dir?" in unprivileged.refusal(command, "--sesion-dir=x")


def test_opcontrol_alone_prints_its_usage(unprivileged):
    result = unprivileged.run("opcontrol")
    assert result.stdout == "" and "--start" in result.stderr


def test_opcontrol_without_root_points_to_operf(unprivileged):
    message = unprivileged.refusal("opcontrol", "--session-dir=session", "--start")
    assert "root" in message and "operf" in message


def test_a_module_that_cannot_load_stops_only_those_who_insist(daemon):
    if os.path.exists("/sys/module/opkin"):
        pytest.skip("the module is already loaded")
    # Where the kernel has modules at all, this hides them from modprobe.
    shell = daemon.shell.through("env", f"MODPROBE_OPTIONS=--dirname={daemon.shell.home}")
    refusal = shell.refusal("opcontrol", daemon.option, "--driver=module", "--start")
    reason = re.search("the module cannot be loaded: .+", refusal)[0]
    assert daemon.processes() == []

    notices = shell.run("opcontrol", daemon.option, "--start").stderr
    (line,) = [line for line in notices.splitlines() if "module" in line]
    assert line.endswith(f"using the perf driver: {reason}")
    assert any(line.startswith("Driver: perf") for line in daemon.status())


def test_root_without_capabilities_is_told_the_setting(daemon):
    if perf_event_paranoid() <= 0:
        pytest.skip("kernel.perf_event_paranoid lets anyone sample the machine")
    powerless = daemon.shell.through("setpriv", "--bounding-set=-all")
    message = powerless.refusal("opcontrol", daemon.option, "-e", "cpu-clock", "--start")
    assert "perf_event_paranoid" in message
    assert daemon.processes() == []


@pytest.mark.parametrize("arguments, named", [
    (["--event=cpu-clok"], "cpu-clock"),
    (["--event=NO_SUCH_EVENT:100000"], "NO_SUCH_EVENT"),
    (["--event=cpu-clock:lots"], "lots"),
    (["--event=cycles:u"], "as cycles:0:0:0:1."),
    (["--event=cycles:k"], "as cycles:0:0:1:0."),
    (["--separate=colour"], "colour"),
    (["--frequency=0"], "--frequency"),
    (["--frequency=fast"], "fast"),
    (["--cgroup=/no/such/cgroup", "--start"], "/no/such/cgroup"),
    (["--start", "--stop"], "--stop"),
    (["--separate=lib", "--dump"], "--dump"),
    (["start"], "start"),
])
def test_opcontrol_refuses_and_keeps_its_settings(daemon, arguments, named):
    daemon.control("--separate=thread")
    before = daemon.status()
    assert named in daemon.refusal(*arguments)
    assert daemon.status() == before


def test_setup_needs_a_setting(daemon):
    assert "no setting" in daemon.shell.refusal("opcontrol", "--setup")


def test_opcontrol_with_a_file_for_a_session_folder(daemon):
    daemon.session_dir.write_text("")
    assert str(daemon.session_dir) in daemon.refusal("-e", "cpu-clock", "--start")


@pytest.mark.parametrize("option, named", [
    ("--events=cpu-clok", "cpu-clock"), ("--frequency=0", "--frequency"),
    ("--session-dir=read-only/data", "read-only/data"), ("--session-dir=read-only", "read-only"),
    ("--session-dir=", "empty"), ("--session-dir=~/data", "$HOME"), ("--max-age=1M", "1M"),
])
def test_operf_refuses_before_running_the_command(unprivileged_recorder, option, named):
    folder = unprivileged_recorder.home / "read-only"
    folder.mkdir(mode=0o555)
    assert named in unprivileged_recorder.refusal("operf", option, "touch", "ran")
    assert not (unprivileged_recorder.home / "ran").exists()


def test_operf_needs_a_command(unprivileged):
    assert "command" in unprivileged.refusal("operf").lower()


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader[0])
class TestReaders:
    def test_no_session(self, shell, reader):
        message = shell.refusal(*reader, "--session-dir=nowhere")
        assert "nowhere" in message and "operf" in message

    def test_a_session_name_that_is_not_there(self, recorder, copy_recording, basic, reader):
        copy_recording(basic, 25)
        message = recorder.refusal(*reader, "session:yesterday")
        assert "yesterday" in message and "current" in message

    def test_a_filter_that_matches_nothing(self, recorder, copy_recording, basic, reader):
        copy_recording(basic, 25)
        assert "no-such-image" in recorder.refusal(*reader, "no-such-image")

    def test_a_session_without_samples(self, recorder, copy_recording, reader):
        copy_recording("-e", "cpu-clock:1000000000:0:0:1", "true")
        assert "no samples" in recorder.refusal(*reader)

    @pytest.mark.root
    def test_another_users_session(self, shell, unprivileged, basic, reader):
        shell.run("operf", basic, 25)
        os.chmod(shell.home, 0o755)
        message = unprivileged.refusal(*reader, f"--session-dir={shell.home}/oprofile_data")
        assert "Permission denied" in message


def test_opreport_lists_the_choices(shell):
    assert "thread" in shell.refusal("opreport", "--group-by=colour")
    assert "json" in shell.refusal("opreport", "--format=pdf")


def test_opannotate_needs_to_be_told_what_to_show(recorder, copy_recording, basic):
    copy_recording(basic, 25)
    assert "--source" in recorder.refusal("opannotate")


def test_a_program_without_debug_data(recorder, workloads):
    program = workloads.build("basic.c", "-g0", "-static")
    recorder.run("operf", program, 25)
    message = recorder.refusal("opannotate", "--source", program)
    assert "debug" in message and "-g" in message and "basic" in message


def test_an_unwritable_output_folder(unprivileged_recorder, basic):
    unprivileged_recorder.run("operf", basic, 25)
    (unprivileged_recorder.home / "read-only").mkdir(mode=0o555)
    assert "read-only" in unprivileged_recorder.refusal("opannotate", "--source", "--output-dir=read-only")
