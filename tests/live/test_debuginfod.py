"""A report asks debuginfod only for what it lacks, says so, and waits for a mute server once."""

import contextlib
import http.server
import re
import subprocess
import threading

import pytest

from .test_debug_forms import DWZ, assert_nameless, assert_names_and_lines, build, own_names


@contextlib.contextmanager
def debuginfod_serving(files, mute=False):
    """Gives the URL of a server of `files`, and the list of the build IDs that it is asked for."""
    requests = []
    by_id = files if isinstance(files, dict) else {build_id(file): file for file in files}
    ended = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            wanted = self.path.split("/")[2]
            requests.append(wanted)
            if mute:
                ended.wait()
                return
            body = by_id[wanted].read_bytes() if wanted in by_id else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            ended.set()
            server.shutdown()


def build_id(file):
    notes = subprocess.run(["readelf", "--notes", file], capture_output=True, text=True, env={})
    return re.search(r"Build ID: (\w+)", notes.stdout)[1]


@pytest.mark.sanitized
def test_debuginfod_is_asked_by_reports_only(recorder, workloads, unit):
    afterwards = f"{DWZ}; mkdir served; cp a served; mv common served; strip a"
    program = build(recorder, workloads, "gcc -gdwarf-4", afterwards)
    common = build_id(recorder.home / "served/common")
    with debuginfod_serving((recorder.home / "served").iterdir()) as (url, asked):
        env = {"DEBUGINFOD_URLS": url.replace("//", "//me:secret@")}
        recorder.run("operf", program, unit, env=env)
        assert_nameless(own_names(recorder.report("-l"), program))
        recorder.report(env=env)
        assert not asked
        report = recorder.report("-l", env=env)
        assert {"hot75", "hot25"} <= own_names(report, program)
        assert f"asking {url} for the function names of {program}\n" in report.notices
        assert common not in asked
        assert_names_and_lines(recorder.report("-d", "-g", env=env), workloads)
        assert common in asked
        assert "<hot75>:" in recorder.run("opannotate", "-a", env=env).stdout


def test_another_builds_file_from_debuginfod_is_not_used(recorder, workloads):
    program = build(recorder, workloads, "gcc", "strip a")
    recorder.run("operf", program)
    other = workloads.build("basic.c", "-Wl,--build-id=md5")
    with debuginfod_serving({build_id(program): other}) as (url, asked):
        names = own_names(recorder.report("-l", env={"DEBUGINFOD_URLS": url}), program)
        assert build_id(program) in asked
    assert_nameless(names)


@pytest.mark.parametrize("stripping", ["strip --strip-debug a",
                                       "strip -K hot75 -K hot25 -K main -K thread_cpu_ms a"])
def test_a_binary_with_names_is_asked_about_only_for_its_lines(recorder, workloads, stripping):
    program = build(recorder, workloads, "gcc", f"cp a whole; {stripping}")
    recorder.run("operf", program, 25)
    with debuginfod_serving([recorder.home / "whole"]) as (url, asked):
        env = {"DEBUGINFOD_URLS": url}
        for command in ("opreport -l", "opreport -d", "opreport --call-tree", "opreport --format=folded",
                        "opannotate -a", "oparchive -o copy", "oparchive --list-files --sources"):
            recorder.run(*command.split(), env=env)
            assert build_id(program) not in asked, command
        recorder.run("opreport", "-g", "-i", "no_such_function", env=env, status=1)
        assert build_id(program) not in asked
        listing = recorder.run("opannotate", "-a", "-s", env=env)
        assert f"for the source lines of {program}\n" in listing.stderr
        assert "The loop of hot75" in listing.stdout
        assert asked.count(build_id(program)) == 1


def record_three_stripped(recorder, workloads):
    """Returns them as they were before."""
    originals = [workloads.build("basic.c", f"-Wl,--build-id=0x{digit * 16}") for digit in "123"]
    for number, original in enumerate(originals):
        recorder.run("/usr/bin/strip", original, "-o", f"stripped{number}")
    recorder.run("operf", "/bin/sh", "-c", "./stripped0 10; ./stripped1 10; ./stripped2 10")
    return originals


@pytest.mark.sanitized
def test_a_mute_server_is_asked_once(recorder, workloads):
    record_three_stripped(recorder, workloads)
    with debuginfod_serving([], mute=True) as (url, asked):
        report = recorder.report("-l", env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1"})
        assert len(asked) <= 1  # None, if the machine is so busy that the time ran out first.
    assert report.notices.count("asking") == 1
    assert f"gave up on the debuginfod server {url}" in report.warnings()["debuginfod"]


@pytest.mark.alone  # The sound server has no longer to answer than the mute one.
def test_a_mute_server_does_not_silence_another(recorder, workloads):
    originals = record_three_stripped(recorder, workloads)
    with (debuginfod_serving([], mute=True) as (mute, asked_of_mute),
          debuginfod_serving(originals[2:]) as (sound, _)):
        env = {"DEBUGINFOD_URLS": f"{mute} {sound}", "DEBUGINFOD_TIMEOUT": "4"}
        report = recorder.report("-l", env=env)
    assert "hot75" in own_names(report, recorder.home / "stripped2")
    assert mute in report.warnings()["debuginfod"] and sound not in report.warnings()["debuginfod"]
    assert len({build_id(file) for file in originals[:2]} & set(asked_of_mute)) <= 1
