"""Names, lines and inlined functions are right however a program is linked and wherever its debug data is."""

import contextlib
import http.server
import re
import subprocess
import threading

import pytest

SPLIT_OFF = "objcopy --only-keep-debug a a.debug; objcopy --strip-all --add-gnu-debuglink=a.debug a"
DWZ = "cp a b; dwz --multifile=common --relative a b"
MINI_DEBUG_INFO = ("objcopy --only-keep-debug a mini; objcopy --strip-debug mini; xz mini;"
                   "objcopy --strip-all --add-section .gnu_debugdata=mini.xz a")

# The compiler, and what is done to the program afterwards.
FORMS = {
    "bfd": ("gcc -fuse-ld=bfd", ""),
    "gold": ("gcc -fuse-ld=gold", ""),
    "lld": ("gcc -fuse-ld=lld", ""),
    "mold": ("gcc -fuse-ld=mold", ""),
    "static-pie": ("gcc -static-pie", ""),
    "32-bit-static": ("gcc -m32 -static", ""),
    "clang-dwarf4": ("clang -gdwarf-4", ""),
    "clang-split": ("clang -gdwarf-5 -gsplit-dwarf", ""),
    "gcc-split-dwarf4": ("gcc -gdwarf-4 -gsplit-dwarf", ""),
    "lto": ("gcc -flto", ""),
    "zlib": ("gcc -gz", ""),
    "zstd": ("gcc", "objcopy --compress-debug-sections=zstd a"),
    "dwz": ("gcc -gdwarf-4", DWZ),
    "dwz-and-debug-link": ("gcc", f"{DWZ}; {SPLIT_OFF}"),
}


def build(shell, workloads, compiler, afterwards=""):
    source = workloads.sources / "basic.c"
    script = f"{compiler} -O1 -g -c {source} -o a.o; {compiler} -O1 -g a.o -o a; {afterwards}"
    subprocess.run(["sh", "-ec", script], cwd=shell.home, check=True)
    return shell.home / "a"


def own_names(report, program):
    return {row["symbol"] for row in report.rows if row["image"] == str(program)}


def assert_nameless(names):
    assert names and all(re.fullmatch(r"sub_[0-9a-f]+|\[unknown]|.*@plt", name) for name in names)


def assert_names_and_lines(report, workloads):
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    report.assert_own_shares("file", {str(workloads.sources / "basic.c"): 100})
    report.assert_own_shares("line", {workloads.line_of("basic.c", "The loop of hot75"): 75,
                                      workloads.line_of("basic.c", "The loop of hot25"): 25})


@pytest.mark.parametrize("form", FORMS)
def test_names_and_lines(recorder, workloads, unit, form):
    program = build(recorder, workloads, *FORMS[form])
    recorder.run("operf", program, unit)
    program.unlink()  # The report has only the kept copy, which lies elsewhere.
    assert_names_and_lines(recorder.report("-d", "-g", "--inlines"), workloads)


@pytest.mark.sanitized
def test_mini_debug_info_gives_names(recorder, workloads, unit):
    recorder.run("operf", build(recorder, workloads, "gcc", MINI_DEBUG_INFO), unit)
    recorder.report("-l").assert_own_shares("symbol", {"hot75": 75, "hot25": 25})


@contextlib.contextmanager
def debuginfod_serving(files):
    """Gives the URL of a server of `files`, by build ID, and the list of the paths that it is asked for."""
    requests = []
    by_path = {f"/buildid/{build_id}/debuginfo": file for build_id, file in files.items()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = by_path[self.path].read_bytes() if self.path in by_path else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def build_id(file):
    notes = subprocess.run(["readelf", "--notes", file], capture_output=True, text=True, env={})
    return re.search(r"Build ID: (\w+)", notes.stdout)[1]


@pytest.mark.sanitized
def test_debuginfod_is_asked_by_reports_only(recorder, workloads, unit):
    afterwards = f"{DWZ}; mkdir served; cp a served; mv common served; strip a"
    program = build(recorder, workloads, "gcc -gdwarf-4", afterwards)
    files = {build_id(file): file for file in (recorder.home / "served").iterdir()}
    with debuginfod_serving(files) as (url, asked):
        recorder.run("operf", program, unit, env={"DEBUGINFOD_URLS": url})
        assert_nameless(own_names(recorder.report("-l"), program))
        assert not asked
        assert_names_and_lines(recorder.report("-d", "-g", env={"DEBUGINFOD_URLS": url}), workloads)
        assert f"/buildid/{build_id(recorder.home / 'served/common')}/debuginfo" in asked


def test_another_builds_file_from_debuginfod_is_not_used(recorder, workloads):
    program = build(recorder, workloads, "gcc", "strip a")
    recorder.run("operf", program)
    other = workloads.build("basic.c", "-Wl,--build-id=md5")
    with debuginfod_serving({build_id(program): other}) as (url, asked):
        names = own_names(recorder.report("-l", env={"DEBUGINFOD_URLS": url}), program)
        assert f"/buildid/{build_id(program)}/debuginfo" in asked
    assert_nameless(names)
